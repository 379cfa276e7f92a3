/* Writing a bundle's plaintext where the user asks for it. Both leave a record in the audit log. */
#pragma once

#include "analyst/reading.h"

/* Writes the core alone. `path` may be "-", unless standard output is a terminal. */
MUST_USE bool extract_core(struct reading *r, const char *path, struct err *e);

/*
 * Writes every part that the keys open into `folder`, which must be new or empty. A damaged
 * bundle adds DAMAGE.json, with the list of its damage.
 *
 * `skipped` gets a sentence for each part that is absent or that no key opens.
 * Failure: nothing is left behind. It is a failure if no part can be opened.
 */
MUST_USE bool extract_parts(struct reading *r, const char *folder, struct strings *skipped,
			    struct err *e);
