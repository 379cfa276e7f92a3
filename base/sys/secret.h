/* Memory for keys: locked, fenced by guard pages, blank in a forked child, wiped on release. */
#pragma once

#include "base/data/buf.h"

/* Returns zeroed memory, or NULL. `size` must be a multiple of the content's alignment. */
void *secret_new(size_t size);
void secret_free(void *secret);

/* A buffer for the text of keys. It is sized once, so that growing leaves no copy behind. */
struct secret_text {
	struct buf buf;
};

void secret_text_release(struct secret_text *t);
MUST_USE bool secret_text_reserve(struct secret_text *t, size_t capacity, struct err *e);

/*
 * Locks all our pages, present and future, out of swap, if we may lock without limit. Returns
 * whether they are locked.
 */
bool secret_lock_all(void);
/* Whether secret_lock_all has worked in this process. A child does not inherit it. */
bool secret_all_are_locked(void);
/* Whether a page that is not locked can reach a disk. */
bool host_has_swap(void);
