/* The three forms in which CPython has mapped bytecode to lines. */
#pragma once

#include "base/data/span.h"

struct python_line_table {
	unsigned minor; /* the version whose form it has */
	struct span bytes;
	int32_t first_line;
};

/* The line of the instruction that is `offset` bytes into the code; 0 if it has none. */
uint32_t python_line_at(const struct python_line_table *table, uint64_t offset);
