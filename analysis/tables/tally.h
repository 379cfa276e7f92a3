/* Counts by name, listed in the order in which the names first appear. */
#pragma once

#include "base/data/arena.h"
#include "base/data/index.h"

struct tally_entry {
	const char *name;
	uint64_t count;
};

struct tally {
	LIST_MEMBERS(struct tally_entry);
	struct index places;
};

void tally_release(struct tally *t);
/*
 * Adds to a name's count, and returns the new count. The entries and a copy of each name belong to
 * `arena`, which also records a failed allocation.
 */
uint64_t tally_add(struct tally *t, struct arena *arena, const char *name, uint64_t more);
/* NULL if the name was never added. */
const struct tally_entry *tally_find(const struct tally *t, const char *name);
