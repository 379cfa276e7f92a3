/* The time before a snapshot's stop, over which counters, a profile and traces are taken. */
#pragma once

#include "capture/events/recording.h"

struct observation {
	struct evidence before; /* the counters at the start */
	struct recording recording;
};

void observation_release(struct observation *o);

/* Takes `ns`, or less if the process ends or we are told to. */
void observation_run(struct observation *o, const struct process *p, uint64_t ns,
		     struct recording_options options);
/* Sets `interval`, `trace` and `profile`, if there was an observation. `ev` has the survey. */
void observation_describe(struct observation *o, struct evidence *ev);

/* NULL if no profile was taken. */
static inline const struct profiler *observation_profiler(const struct observation *o)
{
	return o->recording.has_profile ? &o->recording.profiler : NULL;
}
