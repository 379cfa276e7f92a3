/* How much room a store has, and how much its limits allow. */
#pragma once

#include "collector/store/store.h"

struct store_space {
	uint64_t max_use, keep_free; /* the limits, in bytes */
	uint64_t free;		     /* UNLIMITED where the file system does not say */
	uint64_t total;
};

struct store_space space_of(const struct store *s, const struct config *c);

/*
 * Whether deleting files would raise `free`. Where root has used the blocks that the file system
 * keeps back for it, `free` stays 0 until those are returned, and nothing says how many they are.
 */
static inline bool space_can_be_freed(const struct store_space *space)
{
	return space->free > 0;
}

/* Whether others have filled the disk, so that no deletion of ours would make room for a bundle. */
bool space_is_exhausted(const struct store *s, const struct config *c);

uint64_t inventory_size(const struct inventory *bundles);
