/* The blocks of glibc's malloc, from 2.27 to 2.42, found without symbols. */
#pragma once

#include "analysis/sandboxed/heap/census.h"

/* Hears of each block that is in use, and of the few that are free in a cache. */
struct block_visitor {
	void (*visit)(void *context, uint64_t address, uint64_t size);
	void *context;
};

/* Adds the table of sizes. What cannot be read, as with another allocator, is a gap. */
void glibc_count_blocks(struct census *c, struct block_visitor visitor);
