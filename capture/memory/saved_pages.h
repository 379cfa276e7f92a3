/* Pages of a process, copied to our own memory, so that they outlast whatever happens next. */
#pragma once

#include "base/data/reader.h"
#include "base/data/vec.h"

struct saved_range {
	uint64_t address, len;
	size_t at; /* in `bytes` */
};

struct saved_pages {
	VEC(struct saved_range) ranges; /* in address order; none overlaps another */
	struct buf bytes;
	uint64_t limit;	      /* on the length of `bytes` */
	uint64_t ceiling;     /* the memory that we can spare, whatever `limit` says; 0 for any */
	bool hit_ceiling;     /* pages were left out for that reason */
	struct reader source; /* where pages come from; unset it when that goes away */
};

void saved_pages_release(struct saved_pages *x);

/* How many more bytes fit under the ceiling. */
uint64_t saved_pages_room(const struct saved_pages *x);

/* Copies the pages of [start, end) that it lacks. Past the limit is EFBIG. */
MUST_USE bool saved_pages_add(struct saved_pages *x, uint64_t start, uint64_t end, struct err *e);
/* Forgets the pages that were added after `bytes` had this length. */
void saved_pages_truncate(struct saved_pages *x, size_t len);
/* What it has from `address` to the end of that range. */
struct span saved_pages_at(const struct saved_pages *x, uint64_t address);

/* While there is a source, reading a page adds it. */
struct reader saved_pages_reader(struct saved_pages *x);
