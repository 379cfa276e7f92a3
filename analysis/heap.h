/* What fills a process's memory, and what has grown between two captures. */
#pragma once

#include "analysis/sandboxed/protocol.h"
#include "base/data/json.h"

struct heap_row {
	const char *name;
	int64_t count, bytes; /* of a growth, these may be negative */
};

struct heap_table {
	LIST(struct heap_row) rows; /* the largest first; unknown if there is no such table */
	int64_t count, bytes, free_bytes;
};

struct heap {
	struct heap_table tables[HEAP_KIND_COUNT];
	struct texts gaps;
	struct arena arena;
};

void heap_release(struct heap *h);
/* Takes the answer to ASK_HEAP. False if it makes no sense. */
MUST_USE bool heap_parse(struct heap *h, struct span answer);
/* Adds the table of mappings. */
void heap_add_mappings(struct heap *h, const struct memory_use *memory);
/* Turns `later` into its growth since `earlier`. */
void heap_subtract(struct heap *later, const struct heap *earlier);

/* As its key in JSON. */
const char *heap_kind_name(enum heap_kind kind);
/* NULL if memory runs out. */
json_t *heap_json(const struct heap *h);
