/* Running one function on several cores, or on a thread of its own. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/err.h"

/* Each worker has a few MiB of buffers, so this bounds our memory on a large machine. */
enum { PARALLEL_MAX = 12 };

/* How many workers are worth starting on this machine. */
unsigned parallel_width(void);
/* Likewise, but leaving a core to others if there are several. */
unsigned parallel_width_but_one(void);

/* Hands out the numbers below `count`, each once, until a worker fails. */
struct tasks {
	uint64_t count;
	atomic_uint_fast64_t next;
	atomic_bool failed;
};

bool tasks_take(struct tasks *t, uint64_t *number);

typedef bool parallel_work(struct tasks *t, void *context, struct err *e);

/*
 * Calls `work` in this thread, and in as many others as there are cores and tasks for. Each call
 * loops over tasks_take. The error is that of the first worker to fail. No thread outlives the
 * call.
 */
MUST_USE bool parallel_run(uint64_t count, parallel_work *work, void *context, struct err *e);
/* Likewise, with at most `width` workers. */
MUST_USE bool parallel_run_on(unsigned width, uint64_t count, parallel_work *work, void *context,
			      struct err *e);

/* Starts a thread that takes no signals. The caller joins it. */
MUST_USE bool thread_start(pthread_t *thread, void *(*run)(void *), void *context, struct err *e);
