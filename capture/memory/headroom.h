/*
 * How much more memory a process can be charged for before it, or a neighbour, is killed. Reading a
 * page that is in swap, or a hole in shared memory, charges the process and not us.
 *
 * The limits are those of its cgroup and every ancestor, in v1 or v2, and the host's. Cgroups that
 * are not mounted here are not seen.
 */
#pragma once

#include <pthread.h>

#include "capture/cgroup.h"
#include "capture/process.h"

/* Any number of threads may use it, so it must not be moved. */
struct headroom {
	int dir; /* borrowed: the process's folder in /proc */
	pthread_mutex_t lock;
	struct cgroup cgroup;
	bool is_located;
	uint64_t credit_bytes;	/* may be charged before the limits are read again */
	uint64_t refused_until; /* they are not read before this time; 0 if nothing was refused */
};

#define HEADROOM_OF(process)                                             \
	{                                                                \
		.dir = (process)->dir, .lock = PTHREAD_MUTEX_INITIALIZER \
	}

void headroom_release(struct headroom *h);

/* The room in memory, without swap. The cgroup is found at the first call, and may go later. */
uint64_t headroom_bytes(struct headroom *h);

/* All of these fail with ENOMEM. */

/* Whether there is room to read `total_bytes`, of which `charged_bytes` are not in memory now. */
MUST_USE bool headroom_check(struct headroom *h, uint64_t charged_bytes, uint64_t total_bytes,
			     struct err *e);
/* To be called before each read that may charge the process `bytes`. */
MUST_USE bool headroom_spend(struct headroom *h, uint64_t bytes, struct err *e);

static inline bool headroom_has_refused(const struct headroom *h)
{
	return h->refused_until > 0;
}

/* Whether the process can be stopped. Each thread touches its own memory when it resumes. */
MUST_USE bool headroom_check_stop(const struct process *p, struct err *e);
/* Whether /proc can be asked for the arguments and environment, which it reads from the process. */
MUST_USE bool headroom_check_arguments(const struct process *p, struct err *e);
