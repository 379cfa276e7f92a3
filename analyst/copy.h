/* What anyone can tell of one copy of a bundle, without a key. */
#pragma once

#include "analyst/reading.h"

/* Sets `path`, `id`, `signer`, `trusted`, `parts` and `custody`. Their text is copied to `arena`.
 */
struct bundle_copy copy_describe(const struct reading *r, struct arena *arena);
/* The count of this crash in the store that holds the bundle, if it lies in one. */
struct crash_count copy_crash_count(const struct reading *r, struct arena *arena);
