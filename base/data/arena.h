/*
 * Memory for many small things that are released together, such as the strings and lists of one
 * document. A failed allocation is remembered: build the whole thing, then call arena_check once.
 */
#pragma once

#include <jansson.h>

#include "base/data/span.h"
#include "base/data/vec.h"

struct arena {
	struct arena_block *newest;
	json_t *held; /* an array of the JSON values that it keeps alive */
	bool failed;
};

void arena_release(struct arena *a);
MUST_USE bool arena_check(const struct arena *a, struct err *e);

/* All of these give NULL when memory runs out. */

/* Zeroed room for `count` items. */
void *arena_alloc(struct arena *a, size_t count, size_t item_size);
/* A copy as a string, which ends at the first NUL if there is one. */
const char *arena_string(struct arena *a, struct span text);
/* As arena_string, but empty text gives NULL, which stands for an absent value. */
const char *arena_text(struct arena *a, struct span text);
PRINTF(2, 3) const char *arena_printf(struct arena *a, const char *format, ...);
/* Takes a reference to `value`, which may be NULL, and returns the value. */
json_t *arena_hold(struct arena *a, json_t *value);

/*
 * The members of a list that grows in an arena. VEC_EACH, VEC_SORT and VEC_LAST work on one.
 * `is_known` tells an empty list from an absent one; LIST_PUSH sets it.
 */
#define LIST_MEMBERS(type)    \
	type *items;          \
	size_t len, capacity; \
	bool is_known
#define LIST(type)                  \
	struct {                    \
		LIST_MEMBERS(type); \
	}

/* Appends a value. Returns the new item, which is valid until the next push, or NULL. */
#define LIST_PUSH(arena, list, ...)                                                   \
	({                                                                            \
		__typeof__(list) list_ = (list);                                      \
		__typeof__(list_->items) added_ = NULL;                               \
		if (arena_reserve(arena, &list_->items, &list_->capacity, list_->len, \
				  sizeof(__typeof__(*list_->items)))) {               \
			list_->is_known = true;                                       \
			added_ = &list_->items[list_->len++];                         \
			*added_ = (__VA_ARGS__);                                      \
		}                                                                     \
		added_;                                                               \
	})

MUST_USE bool arena_reserve(struct arena *a, void *items_pointer, size_t *capacity, size_t len,
			    size_t item_size);
