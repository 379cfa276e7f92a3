/*
 * Finding the pages that a running process has changed, on Linux 6.7 and later.
 *
 * Its anonymous mappings are registered with a userfaultfd for asynchronous write protection. The
 * kernel lifts the protection of a page at the first write, without waiting for us. If we die, it
 * undoes the registration. Only pages that exist are protected, so no page tables are added.
 */
#pragma once

#include "capture/memory/mappings.h"

struct tracking {
	int userfault;
	int pagemap;	     /* borrowed */
	bool has_quick_scan; /* the kernel's quickest scan also lists the holes in page tables */
};

/* Undoes all registration at once. */
void tracking_release(struct tracking *t);

/* ENOTSUP if this kernel lacks what is needed. */
MUST_USE bool tracking_check_kernel(struct tracking *t, struct err *e);
/* Takes over a userfaultfd that the process has made. */
MUST_USE bool tracking_begin(struct tracking *t, int *userfault, struct err *e);

/*
 * Registers a whole mapping. The process must be stopped: bounds that are out of date would split a
 * mapping, and mremap fails across a split. A mapping that cannot be tracked is left as it is.
 */
MUST_USE bool tracking_add(const struct tracking *t, const struct mapping *m, struct err *e);
/* Whether every mapping in the range is registered. */
bool tracking_covers(const struct tracking *t, uint64_t start, uint64_t end);
/* Unregisters a mapping, a slice at a time if it is large, since page faults wait meanwhile. */
void tracking_remove(const struct tracking *t, const struct mapping *m);

enum page_state { PAGES_ARE_ZERO, PAGES_ARE_IN_MEMORY, PAGES_ARE_IN_SWAP };

struct page_change {
	uint64_t start, end;
	enum page_state state;
};

/* A range of tracked memory, to be searched by one thread. */
struct slice {
	uint64_t start, end;
	VEC(struct page_change) changes; /* what the search has found */
};

struct slices {
	struct slice *items;
	size_t len, capacity;
};

void slices_release(struct slices *all);
/* Adds [start, end) of the mapping, cut so that no search holds the process's locks for long. */
MUST_USE bool slices_add(struct slices *all, const struct mapping *m, uint64_t start, uint64_t end,
			 struct err *e);

enum search {
	SEARCH_ALL,	/* lists every page, and protects it */
	SEARCH_CHANGED, /* lists what has changed since it was protected, and protects it again */
	SEARCH_LAST,	/* lists that, in a process that is stopped */
};

MUST_USE bool tracking_search(const struct tracking *t, enum search kind, struct slices *slices,
			      struct err *e);
