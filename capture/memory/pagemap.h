/* /proc/PID/pagemap: its entries, one for each page, and its PAGEMAP_SCAN request. */
#pragma once

#include "base/err.h"

#define ENTRY_PRESENT (UINT64_C(1) << 63)
#define ENTRY_SWAPPED (UINT64_C(1) << 62)
#define ENTRY_STATE (ENTRY_PRESENT | ENTRY_SWAPPED)
#define ENTRY_FRAME ((UINT64_C(1) << 55) - 1)

/* PAGEMAP_SCAN is in Linux 6.7, whose headers we cannot count on. */

enum page_category {
	PAGE_IS_TRACKED = 1 << 0, /* its mapping is registered for asynchronous write protection */
	PAGE_IS_UNPROTECTED = 1 << 1,
	PAGE_IS_OF_FILE = 1 << 2,
	PAGE_IS_IN_MEMORY = 1 << 3,
	PAGE_IS_IN_SWAP = 1 << 4,
	PAGE_IS_ZERO_PAGE = 1 << 5,
};

enum scan_flag { SCAN_PROTECTS = 1 << 0, SCAN_ONLY_TRACKED = 1 << 1 };

struct page_query {
	uint64_t flags;
	uint64_t inverted, required, any_of, returned; /* categories */
};

struct page_region {
	uint64_t start, end, categories;
};

struct region_visitor {
	bool (*visit)(void *context, struct page_region region, struct err *e);
	void *context;
};

/*
 * Visits the matching regions of [*at, end) in order, and advances *at. If the kernel refuses,
 * that is ENOTSUP; it does so for a mapping that is not tracked under SCAN_ONLY_TRACKED.
 */
MUST_USE bool pagemap_scan(int pagemap, struct page_query query, uint64_t *at, uint64_t end,
			   struct region_visitor visitor, struct err *e);
/* Whether the kernel gives at least one region. */
bool pagemap_has_match(int pagemap, struct page_query query, uint64_t start, uint64_t end);
