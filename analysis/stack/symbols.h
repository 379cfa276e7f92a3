/* Adding files, lines and inlined functions to the stacks of a bundle, as it is read. */
#pragma once

#include "base/data/json.h"
#include "bundle/part/reader.h"

struct symbol_sources {
	struct part *binaries; /* NULL if we do not have them */
	const struct strings *debug_dirs;
	uint64_t file_max_bytes; /* larger ones are left to a debugger: they are decoded into memory
				  */
};

/*
 * Rewrites the `frames` of each thread in `evidence`, and sets `has_debug_info` on the modules
 * that they are in. It fails only if the bundle is damaged.
 */
MUST_USE bool symbols_add(json_t *evidence, const struct symbol_sources *sources, struct err *e);
