/* Keeps the latest blocks of a reader for which a small read costs as much as a large one. */
#pragma once

#include "base/data/reader.h"

enum { READ_CACHE_BLOCKS = 32 };

struct read_cache {
	struct reader source;
	struct cached_block {
		uint64_t offset, last_use;
		struct buf bytes;
	} blocks[READ_CACHE_BLOCKS];
	uint64_t uses;
};

void read_cache_release(struct read_cache *c);
/* The reader borrows the cache. */
struct reader read_cache_over(struct read_cache *c, struct reader source);
