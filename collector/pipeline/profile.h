/* Turning the samples of a profiler into stacks. */
#pragma once

#include "capture/events/profiler.h"
#include "collector/pipeline/examination.h"

/* Sets `profile.stacks`. */
void profile_examine(struct examination *x, const struct profiler *p);
