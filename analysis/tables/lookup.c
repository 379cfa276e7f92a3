#include "analysis/tables/lookup.h"

void lookup_release(struct lookup *l)
{
	index_release(&l->places);
}

void lookup_put(struct lookup *l, struct arena *arena, struct span key, const void *item)
{
	size_t place = 0;

	if (!index_add(&l->places, key, &place))
		arena->failed = true;
	else if (place < l->len)
		l->items[place] = item;
	else if (place == l->len)
		LIST_PUSH(arena, l, item);
}

const void *lookup_get(const struct lookup *l, struct span key)
{
	size_t place = 0;

	return index_find(&l->places, key, &place) && place < l->len ? l->items[place] : NULL;
}
