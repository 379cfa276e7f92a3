/* Holding a crashed process by keeping the kernel's core pipe, on standard input, open. */
#pragma once

#include <pthread.h>

#include "collector/hold/hold.h"

/*
 * A watchdog thread closes the pipe at the deadline, even if we are stuck on a dead disk by then.
 * If we are still stuck minutes later, as on a page that a file server owes, the watchdog ends us.
 */
struct pipe_hold {
	const struct process *process;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	pthread_t watchdog;
	bool is_started, has_watchdog, is_finished;
	uint64_t opened_at, deadline, closed_at;
};

/* Closes the pipe. */
void pipe_hold_release(struct pipe_hold *p);

/* Starts the clock. Call it first of all, since the process is held from our start. */
void pipe_hold_start(struct pipe_hold *p);
/* Sets how long after the start the pipe is closed. Returns that deadline. */
uint64_t pipe_hold_limit(struct pipe_hold *p, uint64_t ns);
/* Makes `hold` active, within its limit. `process` is borrowed, and need not be open. */
void pipe_hold_begin(struct pipe_hold *p, const struct process *process, struct hold *hold);

/* Lets the process go. The watchdog goes on. */
void pipe_hold_close(struct pipe_hold *p);
/* Also ends the watchdog. Returns for how long the process was held. */
uint64_t pipe_hold_end(struct pipe_hold *p);

/* Whether the process is open, and the kernel says that it is dumping core. */
bool process_is_dumping(const struct process *p);
