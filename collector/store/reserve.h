/*
 * The reserve: a few files in the store's state/ whose blocks are allocated ahead of a full disk. A
 * bundle is written over one of them, so no other writer can take that room in between.
 */
#pragma once

#include "collector/store/store.h"

/* Gives a store on a disk a reserve, which reserve_refill then allocates. */
void reserve_enable(const struct store *s);
/* Replaces the files that have been used, as far as the store's limits allow beside `bundles`. */
void reserve_refill(const struct store *s, const struct config *c, const struct inventory *bundles);
/* What the reserve takes of `max-use`. */
uint64_t reserve_size(const struct store *s);

/* Copies the bundle in `from` to the store under its own name. ENOSPC if no file is large enough.
 */
MUST_USE bool reserve_store(const struct store *s, const struct stored *bundle, int from,
			    struct err *e);
