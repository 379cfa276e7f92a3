/* The XSAVE area, which has the vector registers. */
#pragma once

#include "base/data/buf.h"

enum {
	FXSAVE_SIZE = 512,
	XSAVE_SOFTWARE_AT = 464, /* ptrace puts the set of enabled components here */
	XSAVE_IN_USE_AT = 512,
	XSAVE_MIN_SIZE = 576,
	XSAVE_MAX_SIZE = 16384,
	XSAVE_COMPONENTS = 20,
	XSAVE_TILE_DATA = 18,
};

struct xsave_component {
	uint32_t offset, size;
};

/*
 * Adds the note for `area`, whose components lie as `layout` says, with each in Intel's place. AMD
 * packs them closer, and gdb before 14 knows only Intel's places.
 */
void xsave_format_note(struct buf *notes, struct span area, const struct xsave_component *layout);
/* AMD's layout, if an area of a core has that; else NULL. */
const struct xsave_component *xsave_amd_layout(struct span area);
