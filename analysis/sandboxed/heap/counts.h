/* Counts of blocks by a number, such as a size or the address of a type. It is quick enough for
 * each block. */
#pragma once

#include "base/data/vec.h"

struct counted {
	uint64_t key; /* never 0 */
	uint64_t count, bytes;
	int64_t note; /* the caller's; 0 at first */
};

struct counts {
	struct counted *items; /* a slot whose key is 0 is empty */
	size_t len, used;
};

void counts_release(struct counts *c);
/* The key's entry, which is made if need be, and is valid until the next call. NULL if there is no
 * room. */
struct counted *counts_entry(struct counts *c, uint64_t key);
void counts_add(struct counts *c, uint64_t key, uint64_t count, uint64_t bytes);
