/* Pages of a process, copied to our own memory, so that they outlast whatever happens next. */
#pragma once

#include "base/data/reader.h"
#include "base/data/vec.h"

struct piece {
	uint64_t address, len;
	size_t at; /* in `bytes` */
};

struct excerpt {
	VEC(struct piece) pieces; /* in address order; none overlaps another */
	struct buf bytes;
	uint64_t limit;	      /* on the length of `bytes` */
	struct reader source; /* where pages come from; unset it when that goes away */
};

void excerpt_release(struct excerpt *x);

/* Copies the pages of [start, end) that it lacks. Past the limit is EFBIG. */
MUST_USE bool excerpt_add(struct excerpt *x, uint64_t start, uint64_t end, struct err *e);
/* Forgets the pages that were added after `bytes` had this length. */
void excerpt_truncate(struct excerpt *x, size_t len);
/* What it has from `address` to the end of that piece. */
struct span excerpt_at(const struct excerpt *x, uint64_t address);

/* While there is a source, reading a page adds it. */
struct reader excerpt_reader(struct excerpt *x);
