/* Keeping the store within its limits. Call all of this under the store's lock. */
#pragma once

#include "collector/store/ledger.h"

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

struct store_space {
	uint64_t max_use, keep_free; /* the limits, in bytes */
	uint64_t free;		     /* UNLIMITED where the file system does not say */
	uint64_t total;
};

struct store_space retention_space(const struct store *s, const struct config *c);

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

/* Returns how many bytes were freed, and updates `bundles` to match. */
uint64_t retention_evict(const struct retention *r, struct inventory *bundles,
			 struct eviction need);

/* Enforces `keep` and `keep-memory`, and deletes what killed captures have left behind. */
MUST_USE bool retention_expire(const struct retention *r, struct inventory *bundles, struct err *e);
/* As retention_expire, and then enforces `max-use` and `keep-free`. */
MUST_USE bool retention_prune(const struct retention *r, struct err *e);

uint64_t inventory_size(const struct inventory *bundles);
