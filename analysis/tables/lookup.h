/* Finding the items of an array by a key, such as threads by their id. */
#pragma once

#include "base/data/arena.h"
#include "base/data/index.h"

/* `items` has one borrowed item for each key, in the order in which the keys first appear. */
struct lookup {
	LIST_MEMBERS(const void *);
	struct index places;
};

void lookup_release(struct lookup *l);
/* Replaces any earlier item with this key. `arena` holds the list, and records a failure. */
void lookup_put(struct lookup *l, struct arena *arena, struct span key, const void *item);
/* NULL if no item has this key. */
const void *lookup_get(const struct lookup *l, struct span key);
