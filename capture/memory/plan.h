/* Which bytes of a core are stored, and where each comes from. The rest are holes. */
#pragma once

#include "bundle/tar.h"
#include "capture/memory/live.h"
#include "capture/memory/saved_pages.h"

struct run {
	uint64_t at; /* among the stored bytes */
	uint64_t offset, address, len;
	enum read_method method;
	bool may_bridge; /* the hole before it can be read at no cost to the process */
};

/* Every pointer is borrowed. The stored bytes are `head`, the runs, and the trailer. */
struct plan {
	const struct core_layout *layout;
	struct span head;
	const struct live_memory *memory; /* NULL if all is in `copied` */
	const struct saved_pages *copied; /* these pages take precedence */
	VEC(struct run) runs;
	struct extents extents;
	uint64_t page_bytes;
};

void plan_release(struct plan *p);

/*
 * Finds the runs for a plan whose other fields are set. A segment that is not a mapping of the
 * process is ESTALE; more than `max_page_bytes` is ERR_OVER_LIMIT; the deadline is ERR_DEADLINE.
 */
MUST_USE bool plan_make(struct plan *p, uint64_t max_page_bytes, uint64_t deadline, struct err *e);

static inline uint64_t plan_stored_size(const struct plan *p)
{
	return p->head.len + p->page_bytes + p->layout->trailer.len;
}

/* The stored bytes. Any number of threads may read at once. */
struct reader plan_reader(struct plan *p);
