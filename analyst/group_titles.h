/* What only a triage key can tell of a group of crashes: its title, and the builds that it was seen
 * in. */
#pragma once

#include "analyst/crash_groups.h"
#include "analyst/reading.h"

struct titling {
	struct bundle_search where;
	const struct remote *remote; /* NULL for the stores */
	struct keyring *keys;
	uint64_t spare_memory;
};

/* What no key opens, or cannot be read, stays unknown. The text belongs to `arena`. */
void group_add_title(const struct titling *t, struct crash_group *group, struct arena *arena);
