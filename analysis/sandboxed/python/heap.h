/* CPython's objects, by type: the small ones in pymalloc's pools, and the rest in malloc's blocks.
 */
#pragma once

#include "analysis/sandboxed/python/build.h"

/* Counts the object that a block holds. Returns whether there is one. */
bool python_count_block(const struct python_build *b, struct census *c, uint64_t address,
			uint64_t size);
/* Counts the pools, and adds the table. */
void python_count_heap(const struct python_build *b, struct census *c);
