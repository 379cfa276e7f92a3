/* The time before a snapshot's stop, over which counters, a profile and traces are taken. */
#pragma once

#include "capture/events/recording.h"
#include "collector/pipeline/profile.h"

/* It points into itself, so it must not be moved. */
struct observation {
	struct evidence before; /* the counters at the start */
	struct recording recording;
	struct running_process running; /* open only for a profile or probes */
	struct profile_source profile;
};

void observation_release(struct observation *o);

/* Takes `ns`, or less if the process ends or we are told to. */
void observation_run(struct observation *o, const struct process *p, uint64_t ns,
		     struct recording_options options);
/* Sets `interval`, `trace` and `profile`, if there was an observation. `ev` has the survey. */
void observation_describe(struct observation *o, struct evidence *ev);

/* NULL if no profile was taken. */
static inline const struct profile_source *observation_profile(const struct observation *o)
{
	return o->recording.has_profile ? &o->profile : NULL;
}
