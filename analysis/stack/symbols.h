/* Adding files, lines and inlined functions to the stacks of a bundle, as it is read. */
#pragma once

#include "bundle/evidence/evidence.h"
#include "bundle/part/reader.h"

struct symbol_sources {
	struct part *binaries; /* NULL if we do not have them */
	const struct strings *debug_dirs;
	/* Files are decoded into memory, so larger ones are left to a debugger. */
	uint64_t file_max_bytes;
};

/*
 * Rewrites the frames of each stack, and sets `has_debug_info` on the modules that they are in.
 * It fails only if the bundle is damaged, or memory runs out.
 */
MUST_USE bool symbols_add(struct evidence *ev, const struct symbol_sources *sources, struct err *e);
