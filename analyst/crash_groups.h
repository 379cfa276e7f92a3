/* Crashes gathered by their fingerprint, for `list --group`. */
#pragma once

#include "analyst/catalog.h"
#include "base/data/index.h"

struct build {
	const char *version, *id;
	json_t *unknown;
};

/* The last 24 hours against the 24 before them. */
enum trend { TREND_UNKNOWN, TREND_NEW, TREND_RISING, TREND_STEADY, TREND_FALLING, TREND_QUIET };

struct crash_group {
	const char *fingerprint;
	struct crash_count seen;
	uint64_t bundles;	       /* how many of the crashes are still kept */
	struct number hosts;	       /* that those come from */
	const char *id;		       /* of its most complete bundle; the newest of those */
	uint64_t last_day, day_before; /* how many of the crashes fall in those */
	enum trend trend;
	/* Only a triage key can tell these: */
	const char *title;
	struct build first_build, last_build;
	json_t *unknown;
	const struct catalog_entry *oldest, *newest; /* of those that have a triage part */
	uint64_t told;	       /* how many crashes its bundles' labels tell of */
	unsigned completeness; /* of that bundle */
	size_t sequence;       /* keeps groups of the same time in order when they are sorted */
};

extern const struct shape crash_group_shape, build_shape, trend_shape;

/* How far one host has counted the crashes of one group. */
struct host_count {
	uint64_t occurrence, time_ns;
};

struct crash_groups {
	LIST(struct crash_group) list;
	struct index fingerprints; /* gives a group's place in `list`, until that is sorted */
	struct index ids, hosts;   /* those that have been counted */
	struct index signers;
	VEC(struct host_count) host_counts; /* for each of `signers` */
	uint64_t now_ns;
	bool counts_earlier; /* the crashes before a host's first bundle count too */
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
