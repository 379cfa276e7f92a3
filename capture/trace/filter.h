/* Working out what a thread's seccomp filters would do with a system call, without making it. */
#pragma once

#include <linux/seccomp.h>
#include <sys/types.h>

#include "base/data/buf.h"

/* Whether a classic BPF program, as the kernel stores it, lets the call through. */
bool filter_allows(struct span program, const struct seccomp_data *call);

/* Whether every filter of a stopped thread allows the call. False if we may not read them. */
bool filters_allow(pid_t tid, const struct seccomp_data *call);

/*
 * Whether a stopped thread uses syscall user dispatch, under which a call from our code could raise
 * SIGSYS. Linux before 6.4 does not tell.
 */
bool calls_are_dispatched(pid_t tid);
