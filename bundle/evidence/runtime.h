/* What a language's runtime says of itself: its version, its tasks, and what it died of. */
#pragma once

#include "bundle/evidence/thread.h"

struct runtime_info {
	enum language language;
	const char *name; /* NULL if no runtime was recognised */
	const char *version;
	struct number gil_holder_tid;
	/* Since it started, if it counts them: */
	struct number gc_ns, collections, heap_used_bytes, heap_max_bytes;
	const char *
		program_version; /* of the main module, or its revision, if the build records one */
	json_t *unknown;
};

/* A goroutine or the like. */
struct task {
	uint64_t id;
	uint64_t count; /* above 1 if it also stands for later tasks that are like it */
	const char *state;
	struct number tid;    /* of the thread that runs it */
	struct frames frames; /* like tasks may share their items */
	struct flag stack_complete;
	struct frame created_by;
	struct wait waits_for;
	struct flag moved; /* it ran after the interval began */
	json_t *unknown;
	uint8_t switches; /* a count that wraps; no part of evidence.json */
};

struct tasks_info {
	LIST_MEMBERS(struct task);
};

struct exit_info {
	struct number status; /* unknown unless the process was captured as it exited */
	json_t *unknown;
};

/* The exception, panic or sanitizer's report that ended the process. */
struct exception {
	enum language language;
	const char *type;
	const char *function, *file; /* where it was raised */
	struct number line, column;
	struct number task;
	bool heuristic;	      /* the place was found by a search of the stack */
	bool from_stderr;     /* memory had it no longer, so it is as the process has printed it */
	struct frames frames; /* as they were printed */
	bool has_message, message_heuristic;
	/* This is the process's data. It is set only when a full reader asks for it. */
	const char *message;
	json_t *unknown;
};
