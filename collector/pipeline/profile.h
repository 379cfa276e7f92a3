/* Turning the samples of a profiler into stacks. */
#pragma once

#include "analysis/examiner/examiner.h"
#include "capture/events/profiler.h"
#include "collector/pipeline/image.h"

/* Sets `profile.stacks`, within `time_ns`. */
void profile_examine(struct evidence *ev, const struct profiler *p, struct image *i,
		     struct examiner *x, uint64_t time_ns);
