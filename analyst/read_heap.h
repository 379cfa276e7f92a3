/* Having the examiner count what fills a bundle's core. */
#pragma once

#include "analysis/heap.h"
#include "analyst/reading.h"

/* It needs the memory part, with a whole core. */
MUST_USE bool heap_read(struct reading *r, const struct strings *debug_dirs, struct heap *out,
			struct err *e);
