/* The notes of a core: who the process was, its threads, its signal and its files. */
#pragma once

#include <sys/types.h>

#include "bundle/elf/arch.h"
#include "bundle/elf/header.h"

/* NT_ARM_PAC_MASK, which older headers lack. */
enum { NOTE_ARM_SIGNATURE_MASK = 0x406 };

/* Process and thread ids in a core are those of the process's own PID namespace. */
struct core_process {
	pid_t pid, parent, group, session;
	uid_t uid;
	gid_t gid;
	struct span name, arguments;
};

struct core_thread {
	pid_t tid;
	struct registers registers;
};

struct core_file {
	uint64_t start, end, offset;
	struct span path;
};

struct core_files {
	struct core_file *items;
	size_t len, capacity;
};

struct core_signal {
	int number; /* 0 if there was none */
	bool has_code;
	int code;
	uint64_t address; /* overlaps the sender: `code` says which is valid */
	pid_t sender;
	uid_t sender_uid;
};

/* The spans point into `bytes`. */
struct core_notes {
	struct buf bytes;
	struct core_process process;
	struct core_signal signal;
	VEC(struct core_thread) threads; /* the one that got the signal comes first */
	struct core_files files;
	struct span auxv;
};

void core_files_release(struct core_files *f);
void core_notes_release(struct core_notes *n);

/* Fills in the rest from `n->bytes`. Notes without a thread are ENOEXEC. */
MUST_USE bool core_notes_parse(struct core_notes *n, const struct arch *arch, struct err *e);

/* The value of an entry of an auxiliary vector, or 0. */
uint64_t auxv_find(struct span auxv, size_t word, uint64_t type);

/* These add one note. */
void note_format_thread(struct buf *out, const struct arch *arch,
			const struct core_process *process, pid_t tid, int signal,
			struct span registers);
void note_format_process(struct buf *out, const struct arch *arch, const struct core_process *p);
/* `siginfo` is in this machine's own form. */
void note_format_signal(struct buf *out, const struct arch *arch, struct span siginfo);
void note_format_files(struct buf *out, const struct arch *arch, const struct core_files *files);
