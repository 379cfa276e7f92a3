/* The time before a snapshot's stop, over which counters, a profile and traces are taken. */
#pragma once

#include "capture/cgroup.h"
#include "capture/events/recording.h"
#include "collector/pipeline/profile.h"

/* It points into itself, so it must not be moved. The caller sets `process`, which is borrowed. */
struct observation {
	const struct process *process;
	struct cgroup cgroup;
	struct evidence before, after; /* the counters at the start, and at the end */
	struct levels levels;
	struct tasks_info earlier_tasks;
	struct recording recording;
	struct running_process running; /* open only for a profile, probes or counters */
	struct profile_source profile;
};

void observation_release(struct observation *o);

struct observations {
	struct observation *items;
	size_t len; /* at least 1 */
};

/* Observes all over one interval. It takes `ns`, or less if they all end or we are told to. */
void observations_run(struct observations *all, uint64_t ns, struct recording_options options);
/*
 * Sets `interval`, `trace` and `profile`, if there was an observation. `ev` has the survey, and
 * borrows from `o`.
 */
void observation_describe(struct observation *o, struct evidence *ev);

/* NULL if no profile was taken. */
static inline const struct profile_source *observation_profile(const struct observation *o)
{
	return o->recording.has_profile ? &o->profile : NULL;
}
