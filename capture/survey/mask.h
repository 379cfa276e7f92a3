/* What triage readers may see of a process's arguments and environment. */
#pragma once

#include "base/data/json.h"

#define MASK "***"

/* An array of the first `limit` NUL-separated arguments, with what looks secret as "***". */
json_t *mask_arguments(struct span cmdline, size_t limit);

/* An object of the first `limit` variables. Values are null, but for those of an allow-list. */
json_t *mask_environment(struct span environment, size_t limit);
