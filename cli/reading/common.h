/* What the reading commands share. */
#pragma once

#include "analyst/reading.h"
#include "base/data/shape.h"
#include "cli/options.h"

/* Finds and opens the bundle that `name` means, as the options say, and loads no key. */
MUST_USE bool reading_find(struct reading *r, struct invocation *in, const char *name,
			   struct err *e);
/* With --salvage, checks the whole of a bundle whose keys are loaded, and lists its damage. */
MUST_USE bool reading_assess(struct reading *r, struct invocation *in, struct err *e);
/* Finds the bundle, loads the keys, and assesses it. */
MUST_USE bool reading_begin(struct reading *r, struct invocation *in, const char *name,
			    struct err *e);
/* Loads the keys of -i, or the home's own, which may then ask on the terminal. */
MUST_USE bool keys_load(struct keyring *k, const struct invocation *in, struct err *e);
/* Records that a command has read the evidence, and whether it has opened the memory part. */
void reading_audit(const struct reading *r, const char *action);
