/* The last phase of a capture, after the process has been let go. */
#pragma once

#include "collector/pipeline/pipeline.h"
#include "collector/pipeline/profile.h"

/*
 * Examines the image, seals as much as the verdict and the destination allow, and publishes the
 * bundle. It fails only if not even a label could be written. `profile` may be NULL.
 */
MUST_USE bool pipeline_finish(struct pipeline *p, const struct profile_source *profile,
			      struct err *e);
