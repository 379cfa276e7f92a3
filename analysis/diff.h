/* What changed between two captures. */
#pragma once

#include "base/data/shape.h"
#include "bundle/evidence/evidence.h"

struct diff_side {
	const char *id, *time, *hostname, *program;
	struct number pid;
	json_t *unknown;
};

enum growth_group {
	GROWTH_TOTAL,
	GROWTH_MEMORY,	       /* by the name of the mapping */
	GROWTH_FDS,	       /* by their kind */
	GROWTH_THREADS,	       /* by their name */
	GROWTH_COUNTER,	       /* a running total, of which only the change matters */
	GROWTH_FD_TARGETS,     /* by their path or peer */
	GROWTH_THREAD_ORIGINS, /* by the function that they were started with */
	GROWTH_TASKS,	       /* by their place and creator */
};

enum growth_unit { GROWTH_IN_BYTES, GROWTH_IN_COUNT, GROWTH_IN_US };

struct growth {
	enum growth_group group;
	const char *name;
	enum growth_unit unit;
	uint64_t before, after;
	struct real per_s;
	json_t *unknown;
};

/* A thread that has the same stack in both captures, and has hardly run in between. */
struct unmoved_thread {
	uint64_t tid;
	const char *name, *syscall;
	const char *in; /* the program's innermost function */
	json_t *unknown;
};

enum binary_change { BINARY_ADDED, BINARY_REMOVED, BINARY_CHANGED };

struct changed_binary {
	const char *path;
	enum binary_change change;
	const char *build_id_before, *build_id_after;
	json_t *unknown;
};

/* Rates are given, and counters and threads compared, only for one instance of a process. */
struct diff {
	struct diff_side before, after;
	struct flag same_process;
	uint64_t elapsed_ns;
	LIST(struct growth) growth;
	LIST(struct unmoved_thread) unmoved_threads;
	LIST(struct changed_binary) binaries;
	json_t *unknown;
	struct arena arena;
};

extern const struct shape diff_shape, binary_change_shape;

void diff_release(struct diff *d);
/* The earlier capture becomes `before`, whatever the order given. `out` borrows text from both. */
MUST_USE bool diff_evidence(const struct evidence *a, const struct evidence *b, struct diff *out,
			    struct err *e);
