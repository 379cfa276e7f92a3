/*
 * The examiner: the one sandboxed child that parses a process's files and memory, at capture and
 * at reading alike. It asks for the pages and the modules' files that it needs.
 *
 * Trust:   its answers are as hostile as its input. Read them through a cursor, within limits.
 * Failure: an examiner that dies, hangs or breaks the protocol is killed, and costs that one
 *          answer. The next question starts another.
 * Threads: ask from the main thread only, since the child dies with the thread that started it.
 */
#pragma once

#include "analysis/sandboxed/protocol.h"
#include "base/data/reader.h"
#include "base/data/vec.h"
#include "base/sys/child.h"

#define ALL_FILES_TIMEOUT (10 * MINUTE)

struct examiner {
	struct child child; /* started by the first question */
	bool has_process;   /* the child has been told of one */
	unsigned timeouts;
	uint64_t file_wait_ns; /* spent on questions about files, in all */
};

/* An open file of a known size, which stays the caller's. All zeros for an absent file. */
struct examined_file {
	int fd;
	uint64_t size;
	uint64_t start; /* of the ELF file, if it lies inside an archive */
};

/* These own their descriptors. */
struct examined_files {
	struct examined_file *items;
	size_t len, capacity;
};

void examined_files_release(struct examined_files *files);
/* Adds a copy of the descriptor, or an absent file. */
void examined_files_add(struct examined_files *files, struct examined_file file);

struct file_source {
	/* Adds those that are to be had. It may use another examiner, but not the one that asks. */
	void (*open)(void *context, size_t module, enum file_role role, struct examined_files *out);
	void *context;
};

/* How much the examiner may take. One budget can serve a series of questions. */
struct budget {
	uint64_t deadline;
	struct reader memory; /* where pages come from; may be unset */
	uint64_t pages_left;
	struct file_source files; /* may be unset. Its time is added to the deadline */
	bool ran_out_of_pages;	  /* a page was refused for that reason */
};

struct question {
	enum message_kind kind;
	const struct examined_file *file; /* may be NULL */
	struct span body;
	size_t answer_max;
};

void examiner_release(struct examiner *x);

/* Replaces the content of `answer`. At the deadline it fails with ERR_NO_ANSWER. */
MUST_USE bool examiner_ask(struct examiner *x, const struct question *q, struct budget *budget,
			   struct buf *answer, struct err *e);
/* For an answer that breaks the protocol. Always false. */
bool examiner_reject(struct examiner *x, struct err *e);
