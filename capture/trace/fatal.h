/* Telling, from the stop of a thread that we trace, whether its process is crashing. */
#pragma once

#include <signal.h>

#include "base/macros.h"

struct fatal_signal {
	pid_t pid, tid;
	siginfo_t info;
	pid_t stopped_tid; /* the thread whose stop has told us: `tid`, or one that dies with it */
	/*
	 * seccomp shows its signal to no tracer, so we learn of it only as the threads exit. Their
	 * memory and registers are still there.
	 */
	bool is_delivered;
	int exit_status; /* if it is not 0, the process is exiting by itself, and `info` is empty */
	bool spares_others; /* only this thread dies */
};

/* `status` is as from wait. A crash of the process `known` is not reported. */
MUST_USE bool fatal_signal_of_stop(pid_t tid, int status, pid_t known, struct fatal_signal *out);
/* Whether the stop is that of a thread whose process is exiting with a status other than 0. */
MUST_USE bool failing_exit_of_stop(pid_t tid, int status, struct fatal_signal *out);
/* Sets `tid` to the thread that has called exit, if that can be told. */
void failing_exit_find_caller(struct fatal_signal *s);
/* Once `tid` has stopped: adds to `info` the system call that a seccomp filter forbade, if any. */
void fatal_signal_add_call(struct fatal_signal *s);
