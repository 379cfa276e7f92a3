/*
 * Reading the state of a process and its host into evidence. Nothing here stops the process,
 * and nothing fails: what cannot be read becomes a gap.
 */
#pragma once

#include "capture/cgroup.h"
#include "capture/evidence.h"
#include "capture/process.h"

/* `process`, but for its fds: all that rules are matched against. */
void survey_identity(struct untyped_evidence *ev, const struct process *p);
/* The part of that which is worked out from the attached files alone. */
void survey_describe(struct untyped_evidence *ev);
/* `process.fds`. */
void survey_fds(struct untyped_evidence *ev, const struct process *p);

enum thread_detail {
	THREADS_COUNTERS, /* for the start of an interval */
	THREADS_DYING,	  /* the kernel has already ended them, so their state tells nothing */
	THREADS_LIVE,
};

/* `threads`, without their frames. */
void survey_threads(struct untyped_evidence *ev, const struct process *p, enum thread_detail detail);
/* `cgroup` and `pressure`, and the counters of the host and of `p`, which may be NULL. */
void survey_counters(struct untyped_evidence *ev, const struct process *p, const struct cgroup *g);
/* `time`, for this moment. Returns the wall clock. */
uint64_t survey_time(struct untyped_evidence *ev);
void survey_host(struct untyped_evidence *ev);

/* `interval`: how the counters in `ev` have grown since those in `before`. */
void survey_interval(struct untyped_evidence *ev, const struct untyped_evidence *before);
