/* Reading a profile's stacks, once their frames have all the names that can be had. */
#pragma once

#include "base/data/json.h"

/* Sets `profile.top[]`: `function`, its own `samples`, and `total_samples` with those of its
 * callees. */
void profile_summarise(json_t *evidence);
/* An object of sample counts, under each distinct stack as "outermost;...;innermost". */
json_t *profile_folded(const json_t *evidence);
