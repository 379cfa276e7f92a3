/* Reading a profile's stacks, once their frames have all the names that can be had. */
#pragma once

#include "analysis/tables/tally.h"
#include "bundle/evidence/evidence.h"

static inline bool evidence_has_profile(const struct evidence *ev)
{
	return ev->profile.rate_hz.is_known;
}

/* Replaces `profile.top` with the functions that have the most samples of their own. */
void profile_summarise(struct evidence *ev);
/* Counts the samples of each distinct stack, under the name "outermost;...;innermost". */
void profile_fold(const struct profile *profile, struct arena *arena, struct tally *out);
