/* Reading a process's pages into a page copy: first they are listed, and then read. */
#pragma once

#include "base/data/progress.h"
#include "capture/memory/live.h"

/* The pointers are borrowed. */
struct copier {
	const struct live_memory *memory;
	struct page_copy *copy;
	struct progress *progress; /* or NULL */
	VEC(struct piece) pieces;
	VEC(size_t) task_starts; /* in `pieces` */
	uint64_t bytes, task_bytes;
};

void copier_release(struct copier *c);

/* Lists whole pages to be read. They must stay in the copy until copier_run. No room is EFBIG. */
MUST_USE bool copier_add(struct copier *c, uint64_t address, uint64_t len, enum read_method method,
			 struct err *e);
/* Reads what is listed on up to `width` cores, and empties the list. Fails as stage_fill does. */
MUST_USE bool copier_run(struct copier *c, unsigned width, uint64_t deadline, struct err *e);

typedef bool mapping_choice(const struct mappings *all, const struct mapping *m);

/*
 * Copies the mappings of `map` that `is_chosen` picks, or all if that is NULL, and marks them
 * MAPPING_COPIED. After a failure, no mapping is marked.
 */
MUST_USE bool copier_take(struct copier *c, struct mappings *map, mapping_choice *is_chosen,
			  uint64_t deadline, struct err *e);

/* A page copy in ordinary memory, for the few mappings that a hold cannot keep from changing. */
struct side_copy {
	struct page_copy pages;
};

void side_copy_release(struct side_copy *s);

/* As copier_take. More than `limit` bytes is EFBIG. */
MUST_USE bool side_copy_make(struct side_copy *s, const struct live_memory *memory,
			     struct mappings *map, mapping_choice *is_chosen, uint64_t limit,
			     uint64_t deadline, struct err *e);
