/*
 * A hash table that numbers distinct keys from 0, in the order in which they first appear. The
 * numbers serve as places in an array of the caller's. A key is any bytes, and is copied.
 */
#pragma once

#include <jansson.h>

#include "base/data/span.h"

struct index {
	json_t *places;
};

/* The bytes of a variable, such as an id, as a key. */
#define INDEX_KEY(variable) SPAN(&(variable), sizeof(variable))

void index_release(struct index *x);
/* The key's place, which for a new key is the count of those before it. False if memory runs out.
 */
MUST_USE bool index_add(struct index *x, struct span key, size_t *place);
MUST_USE bool index_find(const struct index *x, struct span key, size_t *place);
