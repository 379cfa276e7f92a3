/* What a language's runtime says of itself: its version, its tasks, and what it died of. */
#pragma once

#include "bundle/evidence/thread.h"

struct runtime_info {
	enum language language;
	const char *name; /* NULL if no runtime was recognised */
	const char *version;
	struct number gil_holder_tid;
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
	json_t *unknown;
};

struct tasks_info {
	LIST_MEMBERS(struct task);
};

/* The exception or panic that ended the process. `language` is unset if there was none. */
struct exception {
	enum language language;
	const char *type;
	const char *function, *file; /* where it was raised */
	struct number line, column;
	struct number task;
	bool heuristic; /* the place was found by a search of the stack */
	bool has_message, message_heuristic;
	/* This is the process's data. It is set only when a full reader asks for it. */
	const char *message;
	json_t *unknown;
};
