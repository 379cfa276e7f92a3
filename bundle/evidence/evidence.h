/*
 * All that is known of one capture: evidence.json as C types, and the raw files that go beside it.
 * Capture fills it, and analysis reads it. docs/evidence.md lists the keys, and schema.c maps them.
 *
 * Ownership: every string, list and table belongs to `arena`, or else outlives the evidence.
 * Text:      strings are the process's own bytes. Escape them when printing.
 * Absence:   the zero value of every member means "not known".
 * Trust:     evidence that was read from a bundle can have any values, and lack any member.
 */
#pragma once

#include "base/data/buf.h"
#include "bundle/evidence/finding.h"
#include "bundle/evidence/label.h"
#include "bundle/evidence/recorded.h"
#include "bundle/evidence/runtime.h"
#include "bundle/evidence/waits.h"

#define EVIDENCE_NAME "evidence.json"
/* In the memory part, unless that was sealed before the stacks were examined. */
#define MESSAGE_NAME "exception.txt"

struct capture_time {
	const char *wall; /* RFC 3339, in UTC */
	struct number monotonic_ns, boottime_ns;
	struct flag ntp_synchronized;
	json_t *unknown;
};

struct host_info {
	const char *hostname, *kernel, *arch, *boot_id, *machine_id, *os, *cpu;
	struct number cpu_count, ticks_per_s, memory_bytes, available_memory_bytes;
	struct cpu_time cpu_time;
	json_t *unknown;
};

/* A file under the memory part's logs/. */
struct log_file {
	const char *file, *source;
	uint64_t size_bytes;
	json_t *unknown;
};

struct kernel_line {
	uint64_t log_time_us;
	const char *text;
	json_t *unknown;
};

/* A raw file that is waiting to be sealed. */
struct attachment {
	enum part_id part;
	const char *name;
	struct buf bytes;
};

struct evidence {
	struct number format;
	const char *id;
	enum capture_kind kind;
	const char *fingerprint;
	struct frame own_frame; /* the program's innermost in a crash, for a reader without the
				   binaries */
	struct capture_time time;
	struct host_info host;
	struct process_info process;
	struct signal_info signal;
	struct threads threads; /* the one that got the signal comes first */
	struct runtime_info runtime;
	struct tasks_info tasks;
	struct exception exception;
	struct exit_info exit;
	LIST(struct wait_edge) waits;
	struct texts waits_not_checked;
	LIST(struct related_process) related;
	LIST(struct module_info) modules;
	struct cgroup_info cgroup;
	struct pressure pressure;
	struct interval interval;
	struct profile profile;
	struct trace trace;
	struct history history;
	LIST(struct log_file) attachments;
	LIST(struct kernel_line) kernel_log;
	struct capture_info capture;
	LIST(struct gap) gaps;
	/* Set when the bundle is read: */
	LIST(struct finding) findings; /* the likeliest cause first */
	struct bundle_copy bundle;
	json_t *unknown;

	/* These are no part of evidence.json. */
	struct arena arena;
	VEC(struct attachment) files;
	uint64_t file_bytes;
	struct texts last_lines; /* of its logs, if a full reader has asked for them */
	struct tasks_info
		earlier_tasks; /* at the start of the interval, in the order of their ids */
};

void evidence_release(struct evidence *ev);

/* A copy that the evidence owns; NULL for NULL, and for empty text. */
static inline const char *evidence_text(struct evidence *ev, const char *text)
{
	return arena_text(&ev->arena, span_of(text));
}

static inline bool evidence_has_signal(const struct evidence *ev)
{
	return ev->signal.fatal.name != NULL;
}

/* The first thread is then the one that got the signal, or that exited. */
static inline bool evidence_has_death(const struct evidence *ev)
{
	return evidence_has_signal(ev) || ev->exit.status.is_known;
}

/* The fault that a handler answered by raising the fatal signal; or else that signal itself. */
static inline const struct fault *signal_first_fault(const struct signal_info *s)
{
	return s->original.name ? &s->original : &s->fatal;
}

/* The `n`th stack: those of the threads come first, then those of the profile. NULL past the last.
 */
struct frames *evidence_stack(const struct evidence *ev, size_t n);
/* NULL if it is not known. */
const struct module_info *evidence_main_module(const struct evidence *ev);

/* Records that something is missing. The text is for triage readers, so it quotes no memory. */
PRINTF(3, 4) void evidence_gap(struct evidence *ev, enum gap_subject subject, const char *why, ...);
/* As evidence_gap, for a gap that is put together already. Its text is copied. */
void evidence_add_gap(struct evidence *ev, struct gap gap);

/* Keeps a copy of a file. Past the limits on their number and size, it becomes a gap. */
void evidence_attach(struct evidence *ev, enum part_id part, const char *name, struct span bytes);
/* The content of an attached file; empty if there is none. */
struct span evidence_file(const struct evidence *ev, const char *name);

/* The members of the label that repeat the evidence. The label borrows their text. */
struct label evidence_label(const struct evidence *ev);
/* The reverse, for a bundle that is a label alone. The text is copied. */
void evidence_from_label(struct evidence *ev, const struct label *label);
