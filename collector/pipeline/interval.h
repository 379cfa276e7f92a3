/* The time before a snapshot's stop, over which counters, a profile and traces are taken. */
#pragma once

#include "capture/events/recording.h"
#include "collector/pipeline/job.h"

/* The job borrows from it until it is finished. */
struct observation {
	struct untyped_evidence before;
	struct recording recording;
};

void observation_release(struct observation *i);
/* It ends early if the process does, or if we are told to. */
void observation_run(struct observation *i, struct job *j, uint64_t ns,
		     struct recording_options options);
/* Call it once the job has surveyed the process. */
void observation_describe(struct observation *i, struct job *j);
