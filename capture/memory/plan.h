/* Which bytes of a core are pages of the process, and where each comes from. The rest are holes. */
#pragma once

#include "bundle/tar.h"
#include "capture/memory/live.h"
#include "capture/memory/saved_pages.h"

struct run {
	uint64_t at; /* the sum of the lengths before it */
	uint64_t offset, address, len;
	enum read_method method;
};

/* Every pointer is borrowed. The core is `head`, the runs, and the layout's trailer. */
struct plan {
	const struct core_layout *layout;
	struct span head;
	/* The pages come from the first of these that is set. */
	struct span staged;  /* the runs, back to back */
	struct reader pages; /* by address */
	const struct live_memory *memory;

	VEC(struct run) runs; /* in the order of the file */
	uint64_t page_bytes;
	uint64_t bridge; /* holes up to this size may be stored as zeros */
	struct extents extents;
};

void plan_release(struct plan *p);

/*
 * Finds the runs in `memory`. A segment that is not a mapping of the process is ESTALE; more than
 * `max_page_bytes` is ERR_OVER_LIMIT; the deadline is ERR_DEADLINE.
 */
MUST_USE bool plan_make(struct plan *p, uint64_t max_page_bytes, uint64_t deadline, struct err *e);
/* For a core whose segments hold only saved pages. */
MUST_USE bool plan_make_of_saved(struct plan *p, struct saved_pages *saved, struct err *e);
/*
 * Sets `extents`. A tar entry can list only so many, so with more runs than that, the smallest
 * holes are stored as zeros. Those zeros are made up while the core is sealed, and take no memory.
 */
MUST_USE bool plan_list_extents(struct plan *p, struct err *e);

/* Any number of threads may use these at once. */

/* The runs, back to back. */
struct reader plan_run_reader(struct plan *p);
/* The extents, back to back. */
struct reader plan_extent_reader(struct plan *p);
/* The core, as a file. */
struct reader plan_file_reader(struct plan *p);
