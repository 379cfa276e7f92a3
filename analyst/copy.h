/* What anyone can tell of one copy of a bundle, without a key. */
#pragma once

#include "analyst/reading.h"

/* Sets `path`, `id`, `signer`, `trusted`, `parts`, `custody` and `damage`, all in `arena`. */
struct bundle_copy copy_describe(const struct reading *r, struct arena *arena);
/* The count of this crash in the store that holds the bundle, if a store does. */
struct crash_count copy_crash_count(const struct reading *r, struct arena *arena);

struct copy_check {
	struct bundle_copy copy; /* with each part's `state`, `unsigned_members` and `intact` */
	struct err damage;	 /* the first damage that was found, unless the copy is intact */
};

/* Checks every byte of each part. Damage is a result: this fails only if it cannot check. */
MUST_USE bool copy_verify(struct reading *r, struct arena *arena, struct copy_check *out,
			  struct err *e);
