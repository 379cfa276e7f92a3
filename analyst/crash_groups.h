/* Crashes gathered by their fingerprint, for `list --group`. */
#pragma once

#include "analyst/catalog.h"
#include "base/data/index.h"

struct crash_group {
	const char *fingerprint;
	struct crash_count seen;
	uint64_t bundles;    /* how many of the crashes are still kept */
	struct number hosts; /* that those come from */
	const char *id;	     /* of its most complete bundle; the newest of those */
	json_t *unknown;
	unsigned completeness; /* of that bundle */
	size_t sequence;       /* keeps groups of the same time in order when they are sorted */
};

extern const struct shape crash_group_shape;

struct crash_groups {
	LIST(struct crash_group) list;
	struct index fingerprints; /* gives a group's place in `list`, until that is sorted */
	struct index ids, hosts;   /* those that have been counted */
	struct arena arena;
};

void crash_groups_release(struct crash_groups *g);

/* Call these in this order. Only the last reports that memory has run out. */

/* Adds the store's own counts, which include the crashes whose bundles are deleted. */
void crash_groups_add_counts(struct crash_groups *g, const struct store *s);
/* Adds one bundle; the oldest must come first. The groups borrow the label's text. */
void crash_groups_add(struct crash_groups *g, const struct catalog_entry *entry);
/* Sorts the groups by their latest crash, oldest first. */
MUST_USE bool crash_groups_finish(struct crash_groups *g, struct err *e);
