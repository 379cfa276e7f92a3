/*
 * A copy of some of a process's pages, which can be brought up to date page by page. A page that it
 * lacks reads as zeros.
 */
#pragma once

#include "base/data/reader.h"
#include "base/data/vec.h"

enum { BLOCK_PAGES = 512 };

struct page_block {
	uint64_t address;
	uint32_t *slots; /* for each of BLOCK_PAGES pages, its place in the room plus 1; or 0 */
};

struct page_copy {
	uint8_t *room; /* borrowed */
	uint64_t room_bytes;
	uint32_t slots_used;
	VEC(uint32_t) free_slots;
	VEC(struct page_block) blocks; /* in address order */
};

void page_copy_release(struct page_copy *c);

/* Where the page's bytes belong, which the caller then fills. A full room is EFBIG. */
MUST_USE bool page_copy_place(struct page_copy *c, uint64_t address, uint8_t **out, struct err *e);
void page_copy_drop(struct page_copy *c, uint64_t start, uint64_t end);

/* Narrows [*start, *end) to the first run of pages in it that the copy has. False if none. */
bool page_copy_find_run(const struct page_copy *c, uint64_t *start, uint64_t *end);
void page_copy_read(const struct page_copy *c, uint64_t address, uint8_t *into, size_t len);
struct reader page_copy_reader(struct page_copy *c);
