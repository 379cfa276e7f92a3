/* A growing array of any type. Its owner releases the items, then calls VEC_RELEASE. */
#pragma once

#include "base/data/span.h"
#include "base/err.h"

#define VEC(type)                     \
	struct {                      \
		type *items;          \
		size_t len, capacity; \
	}

#define VEC_EACH(item, vec)                                    \
	for (__typeof__(*(vec)->items) *(item) = (vec)->items; \
	     (item) && (item) < (vec)->items + (vec)->len; (item)++)

/* Appends a value; false when memory runs out. */
#define VEC_PUSH(vec, e, ...)                                                                 \
	(vec_reserve(&(vec)->items, &(vec)->capacity, (vec)->len, sizeof *(vec)->items, e) && \
	 ((vec)->items[(vec)->len] = (__VA_ARGS__), ++(vec)->len))

#define VEC_LAST(vec) ((vec)->len ? &(vec)->items[(vec)->len - 1] : NULL)
#define VEC_SORT(vec, compare) vec_sort((vec)->items, (vec)->len, sizeof *(vec)->items, compare)
#define VEC_RELEASE(vec) (free((vec)->items), (vec)->items = NULL, (vec)->len = (vec)->capacity = 0)

/*
 * In an array that is sorted by the uint64_t `field`, the last item whose field is at most
 * `key`, or NULL.
 */
#define VEC_FLOOR(vec, field, key)                                                           \
	((__typeof__((vec)->items))vec_floor((vec)->items, (vec)->len, sizeof *(vec)->items, \
					     offsetof(__typeof__(*(vec)->items), field), key))

MUST_USE bool vec_reserve(void *items_pointer, size_t *capacity, size_t len, size_t item_size,
			  struct err *e);
void vec_sort(void *items, size_t len, size_t item_size,
	      int (*compare)(const void *, const void *));
void *vec_floor(void *items, size_t len, size_t item_size, size_t field_offset, uint64_t key);

static inline int compare_u64(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

/* An array that owns its strings. */
struct strings {
	char **items;
	size_t len, capacity;
};

void strings_release(struct strings *s);
MUST_USE bool strings_add(struct strings *s, struct span text, struct err *e);
bool strings_have(const struct strings *s, const char *text);
void strings_sort(struct strings *s);
