/* Keeping the store within its limits.  */
#pragma once

#include "collector/store/ledger.h"
#include "collector/store/space.h"

enum removal_kind { REMOVE_MEMORY, REMOVE_BUNDLE };

/* Every pointer is borrowed. */
struct retention {
	const struct store *store;
	const struct config *config;
	const struct home *home; /* has the key that signs for an expiry */
	bool is_dry_run;
	void (*report)(void *context, const struct stored *bundle, enum removal_kind kind,
		       uint64_t bytes, const char *why);
	void *context;
};

/* Which old bundles a new one may not displace. */
enum claim_strength {
	SPARE_ALL_BUT_REPEATS,
	SPARE_EACH_PROGRAM, /* never the last bundle of a program */
	SPARE_NOTHING,
};

struct eviction {
	uint64_t wanted_bytes;
	uint64_t futile_below; /* if less than this can be freed, nothing is */
	enum claim_strength strength;
	const char *program; /* of the new bundle, which counts among its bundles; or NULL */
	const char *why;
};

/* Opens each bundle now, so that an eviction from this list need not. */
void retention_inspect(const struct retention *r, struct inventory *bundles);
/* Returns how many bytes were freed, and updates `bundles` to match. */
uint64_t retention_evict(const struct retention *r, struct inventory *bundles,
			 struct eviction need);

/* Enforces `keep` and `keep-memory` on measured ages, and deletes what killed captures left. */
MUST_USE bool retention_expire(const struct retention *r, struct inventory *bundles, struct err *e);
/* Enforces all four limits, but deletes nothing for a `keep-free` that cannot be reached. */
MUST_USE bool retention_prune(const struct retention *r, struct err *e);
