/* The kernel's pipe on standard input. For as long as it is open, the crashed process is held. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * A thread closes it at the deadline, even if we are stuck on a dead disk by then. If we are still
 * stuck minutes later, as on a page of the process's that a file server owes, it ends us.
 */
struct dump_pipe {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	pthread_t watchdog;
	bool is_begun, has_watchdog, is_given_back;
	uint64_t opened_at, deadline, closed_at;
};

/* Closes it. */
void dump_pipe_release(struct dump_pipe *p);
void dump_pipe_begin(struct dump_pipe *p);
/* Sets how long after the beginning it is closed. Returns that deadline. */
uint64_t dump_pipe_limit(struct dump_pipe *p, uint64_t ns);
bool dump_pipe_is_open(struct dump_pipe *p);
/* Returns for how long it was open. */
uint64_t dump_pipe_close(struct dump_pipe *p);
