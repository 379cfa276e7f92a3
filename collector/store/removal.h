/* Deleting a bundle from the store, and what bears on that: pins, readers and shipped copies. */
#pragma once

#include "collector/store/store.h"

#include "bundle/handover.h"

/* Whether some remote has a verified copy of the bundle. */
bool store_is_shipped(const struct store *s, const char *name);
bool store_is_pinned(const struct store *s, const char *name);
MUST_USE bool store_set_pinned(const struct store *s, const char *name, bool pinned, struct err *e);
MUST_USE bool store_check_unpinned(const struct store *s, const char *name, struct err *e);

/* In both of these, a bundle that is pinned or being read is EBUSY. */

/* Opens the bundle, and keeps readers out until `*fd` is closed. */
MUST_USE bool store_open_exclusive(const struct store *s, const char *name, int *fd, struct err *e);
MUST_USE bool store_remove(const struct store *s, const char *name, const char *why, struct err *e);

/* Puts a copy in the place of `b`, which the caller has open exclusively, in one step. */
MUST_USE bool store_replace(const struct store *s, const char *name, const struct bundle *b,
			    const struct handover *h, const struct signer *signer, struct err *e);
