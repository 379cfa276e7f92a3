/* The time before a snapshot's stop, over which counters, a profile and traces are taken. */
#pragma once

#include "capture/events/recording.h"
#include "collector/pipeline/job.h"

/* The job borrows from it until it is finished. */
struct interval {
	struct evidence before;
	struct recording recording;
};

void interval_release(struct interval *i);
/* It ends early if the process does, or if we are told to. */
void interval_observe(struct interval *i, struct job *j, uint64_t ns,
		      struct recording_orders orders);
/* Call it once the job has surveyed the process. */
void interval_describe(struct interval *i, struct job *j);
