/*
 * The spool: a small store in memory, under /run, for the bundles that the real store cannot take.
 * They wait there, encrypted as any bundle is, until it can.
 */
#pragma once

#include "collector/store/retention.h"

/* Opens the spool of the home's store for reading. ENOENT if it has none. */
MUST_USE bool spool_open(struct store *spool, const struct home *h, struct err *e);
/* Opens it for changes, and makes it if need be. */
MUST_USE bool spool_create(struct store *spool, const struct home *h, struct err *e);

/*
 * Moves into `r->store` each waiting bundle for which that has room, within its limits or in its
 * reserve. Fails if any stays behind. The caller must not hold the store's lock.
 */
MUST_USE bool spool_empty_into(const struct retention *r, struct err *e);
