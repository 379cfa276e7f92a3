/* The /proc files of a thread that we trace, whose id therefore cannot be reused. */
#pragma once

#include "capture/process.h"

/* Adds the file `name` of the thread's folder to `out`. */
MUST_USE bool thread_read(pid_t tid, const char *name, struct buf *out);
/* Whether a set of signals in a status file, such as "SigCgt:", has the signal. */
bool status_has_signal(struct span status, const char *key, int signal);
bool thread_is_of(pid_t tid, pid_t pid);
