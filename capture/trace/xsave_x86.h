/* The layout of the XSAVE area on this processor. */
#pragma once

#include "base/data/span.h"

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

/* Indexed by component. The first call is slow in a virtual machine: make it before a stop. */
const struct xsave_component *xsave_layout(void);
