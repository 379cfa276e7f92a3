/* What the reading commands share. */
#pragma once

#include "analyst/reading.h"
#include "cli/options.h"

/* Finds and opens the bundle as the options say, and loads no key. */
MUST_USE bool reading_find(struct reading *r, struct invocation *in, const char *name,
			   struct err *e);
/* Opens the bundle that `name` means, and loads the keys. */
MUST_USE bool reading_begin(struct reading *r, struct invocation *in, const char *name,
			    struct err *e);
/* The evidence, with all that is worked out at reading time. */
MUST_USE bool reading_analyse(struct reading *r, const struct invocation *in, json_t **out,
			      struct err *e);
/* What anyone can tell of this copy: `path`, `signer`, `trusted`, `parts` and `custody`. */
json_t *reading_describe(const struct reading *r);
