/* What a listing has read of a remote's bundles. It is all in the clear there, and can be deleted.
 */
#pragma once

#include "analyst/catalog.h"
#include "base/data/index.h"
#include "collector/remote/rclone.h"

struct list_cache {
	struct path path; /* empty if there is no folder for caches */
	struct buf text;
	struct index places;
	VEC(struct span) lines;
};

void list_cache_release(struct list_cache *c);
/* A cache that cannot be read is empty. */
void list_cache_load(struct list_cache *c, const struct remote *r);

/* Fills an empty entry, if the bundle is as it was. Any number of threads may call it at once. */
bool list_cache_find(const struct list_cache *c, const struct stored *bundle,
		     struct catalog_entry *out);
/* `entries` has one for each bundle. With `is_partial`, what the cache had of other bundles stays.
 */
void list_cache_save(const struct list_cache *c, const struct inventory *bundles,
		     const struct catalog_entry *entries, bool is_partial);
