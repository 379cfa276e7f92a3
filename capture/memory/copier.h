/* Reading a process's pages into a page copy: first they are listed, and then read. */
#pragma once

#include "capture/memory/live.h"

/* Both pointers are borrowed. */
struct copier {
	const struct live_memory *memory;
	struct page_copy *copy;
	VEC(struct piece) pieces;
	VEC(size_t) task_starts; /* in `pieces` */
	uint64_t bytes, task_bytes;
};

void copier_release(struct copier *c);

/* Lists whole pages to be read. They must stay in the copy until copier_run. No room is EFBIG. */
MUST_USE bool copier_add(struct copier *c, uint64_t address, uint64_t len, enum read_method method,
			 struct err *e);
/* Lists all that a core holds of the mapping, in place of what the copy has there. */
MUST_USE bool copier_add_mapping(struct copier *c, struct mapping *m, struct err *e);
/* Reads what is listed on up to `width` cores, and empties the list. Fails as stage_fill does. */
MUST_USE bool copier_run(struct copier *c, unsigned width, uint64_t deadline, struct err *e);

/* A page copy in ordinary memory, for the few mappings that a hold cannot keep from changing. */
struct side_copy {
	struct page_copy pages;
};

void side_copy_release(struct side_copy *s);

/*
 * Copies the mappings of `map` that `is_chosen` picks, and marks them MAPPING_COPIED. More than
 * `limit` bytes is EFBIG. After a failure, no mapping is marked.
 */
MUST_USE bool side_copy_make(struct side_copy *s, const struct live_memory *memory,
			     struct mappings *map,
			     bool (*is_chosen)(const struct mappings *, const struct mapping *),
			     uint64_t limit, uint64_t deadline, struct err *e);
