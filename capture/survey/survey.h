/*
 * Reading the state of a process and its host into evidence. Nothing here stops the process,
 * and nothing fails: what cannot be read becomes a gap.
 */
#pragma once

#include "bundle/evidence/evidence.h"
#include "capture/cgroup.h"
#include "capture/process.h"

/* Sets `process`, except for its fds. That is all that rules are matched against. */
void survey_identity(struct evidence *ev, const struct process *p);
/* The part of survey_identity that works from the attached files alone. */
void survey_describe(struct evidence *ev);
/* Sets `process.fds`. */
void survey_fds(struct evidence *ev, const struct process *p);

/* Sets the process's cgroup, unit and container, from text like that of /proc/PID/cgroup. */
void survey_workload(struct evidence *ev, struct span membership);

enum thread_detail {
	THREADS_COUNTERS, /* for the start of an interval */
	THREADS_DYING,	  /* the kernel has already ended them, so their state tells nothing */
	THREADS_LIVE,
};

/* Sets `threads`, without their frames. */
void survey_threads(struct evidence *ev, const struct process *p, enum thread_detail detail,
		    size_t with_files_max);
/* Sets `cgroup` and `pressure`, and the counters of the host and of `p`, which may be NULL. */
void survey_counters(struct evidence *ev, const struct process *p, const struct cgroup *g);
/* Sets `time`, for this moment. Returns the wall clock. */
uint64_t survey_time(struct evidence *ev);
void survey_host(struct evidence *ev);

/* Adds one sample of each. */
void survey_levels(struct levels *levels, const struct process *p, struct arena *arena);

/*
 * Sets `interval`: how the counters have grown from `before` to `after`, which has the levels. Also
 * marks the descriptors that are new. `ev` has the threads and the descriptors.
 */
void survey_interval(struct evidence *ev, const struct evidence *before,
		     const struct evidence *after);
