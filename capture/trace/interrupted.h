/*
 * Undoing what tracing does to a blocked system call. A ptrace stop wakes the call as a signal
 * would, and so does a signal that the process ignores. The kernel restarts most calls. The others
 * fail with EINTR, or return the part that they have transferred.
 */
#pragma once

#include "capture/memory/mappings.h"

/*
 * Sets up a stopped thread to go on with its call when it is resumed, whatever becomes of us.
 * `signal` is the one that the thread is about to be given, or 0. `map` is as for
 * continuation_begin. Call it from the tracer, as soon as the thread has stopped.
 */
void interrupted_call_repair(pid_t tid, int signal, struct mappings *map);
