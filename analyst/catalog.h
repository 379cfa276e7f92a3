/* Finding bundles in the stores that a user may read. */
#pragma once

#include "bundle/reader.h"
#include "collector/store/store.h"

/* The user's own, and the system's unless a store was chosen. Those that do not exist are left out.
 */
struct catalog {
	struct store stores[2];
	size_t count;
};

void catalog_release(struct catalog *c);
MUST_USE bool catalog_open(struct catalog *c, const struct home *h, struct err *e);

struct found {
	const struct store *store;
	struct path name;
};

/*
 * The bundle whose id begins with `prefix`, or has that file name; the newest if it is NULL. None
 * is ENOENT; several are ERR_USAGE, and listed in `candidates`.
 */
MUST_USE bool catalog_find(const struct catalog *c, const char *prefix, struct found *out,
			   struct strings *candidates, struct err *e);

/*
 * An array, oldest first, of each bundle's label with its `path`, `size_bytes`, `pinned`, `shipped`
 * and the names of the `parts` that it has now; or with `damaged`, or `in_progress`.
 */
MUST_USE bool catalog_list(const struct catalog *c, json_t **out, struct err *e);

/* What of such an entry holds wherever the bundle lies. With a `failure`, `b` did not open. */
json_t *catalog_describe(const struct stored *stored, const struct bundle *b,
			 const struct err *failure);

/* One for each fingerprint in `entries`, with `count`, `first`, `last`, `bundles` and `hosts`. */
json_t *catalog_group(const struct catalog *c, const json_t *entries, bool count_deleted);
