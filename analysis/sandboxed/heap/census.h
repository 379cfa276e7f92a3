/* What the walkers of a heap share: where the memory is, and the answer to ASK_HEAP. */
#pragma once

#include "analysis/sandboxed/heap/counts.h"
#include "analysis/sandboxed/protocol.h"
#include "analysis/sandboxed/runtime/memory.h"

/* A stretch of anonymous memory that is not all zeros, and the end of its mapping. */
struct filled_range {
	uint64_t start, end, mapping_end;
};

struct census {
	struct subject *subject;
	VEC(struct filled_range) ranges; /* in address order */
	struct counts objects;		 /* the runtime's, from its `count_block` */
	struct buf *answer;
};

/* Adds the name for a key. With none, the key is left out. */
typedef void census_namer(const void *context, uint64_t key, struct buf *out);

/* Adds a table to the answer. `free_bytes` is what the allocator holds for later. */
void census_add_table(struct census *c, enum heap_kind kind, const struct counts *rows,
		      uint64_t free_bytes, census_namer *name, const void *context);
