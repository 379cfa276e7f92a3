/*
 * How old the store's bundles are. The wall clock can jump, so the store keeps its last reading of
 * the clocks, and a bundle ages only by the time that is known to have passed since then.
 */
#pragma once

#include "collector/store/store.h"

struct clock_reading {
	const char *boot_id;
	struct number uptime_ns, wall_ns;
	bool is_synchronized; /* the kernel says that a time server vouches for the wall clock */
	json_t *unknown;
};

/* The time that is known to have passed between two readings. */
uint64_t ages_elapsed(const struct clock_reading *then, const struct clock_reading *now);

/*
 * Sets each bundle's `age_ns`, and unless `is_dry_run` records this reading. `arrived` is NULL, or
 * names a bundle that has just entered the store. If memory runs out, every age is 0.
 */
void ages_measure(const struct store *s, struct inventory *bundles, const char *arrived,
		  bool is_dry_run);
