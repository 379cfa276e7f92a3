/*
 * A hash table that numbers distinct keys from 0, in the order in which they first appear. The
 * numbers serve as places in an array of the caller's. A key is any bytes, and is copied.
 */
#pragma once

#include <jansson.h>

#include "base/data/span.h"
#include "base/data/vec.h"

struct index {
	json_t *places;
};

/* The bytes of a variable, such as an id, as a key. */
#define INDEX_KEY(variable) SPAN(&(variable), sizeof(__typeof__(variable)))

void index_release(struct index *x);
/* The key's place, which for a new key is the count of those before it. False if memory runs out.
 */
MUST_USE bool index_add(struct index *x, struct span key, size_t *place);
MUST_USE bool index_find(const struct index *x, struct span key, size_t *place);

static inline bool index_is_empty(const struct index *x)
{
	return json_object_size(x->places) == 0;
}

/*
 * For a VEC that has an item for each key of the index: the key's item, which is appended as zeros
 * if the key is new. It is valid until the next call. NULL if memory runs out.
 */
#define INDEX_ENTRY(index, vec, key)                                                               \
	({                                                                                         \
		size_t place_ = 0;                                                                 \
		const bool has_place_ =                                                            \
			vec_reserve(&(vec)->items, &(vec)->capacity, (vec)->len,                   \
				    sizeof(__typeof__(*(vec)->items)), ERR_IGNORED) &&             \
			index_add(index, key, &place_);                                            \
		if (has_place_ && place_ == (vec)->len)                                            \
			memset(&(vec)->items[(vec)->len++], 0, sizeof(__typeof__(*(vec)->items))); \
		has_place_ ? &(vec)->items[place_] : NULL;                                         \
	})
