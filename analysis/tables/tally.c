#include "analysis/tables/tally.h"

void tally_release(struct tally *t)
{
	index_release(&t->places);
}

uint64_t tally_add(struct tally *t, struct arena *arena, const char *name, uint64_t more)
{
	size_t place = 0;

	if (!index_add(&t->places, span_of(name), &place))
		arena->failed = true;
	const char *copy = place == t->len ? arena_string(arena, span_of(name)) : NULL;
	if (copy)
		LIST_PUSH(arena, t, (struct tally_entry){ copy, 0 });
	if (arena->failed)
		return 0;
	return t->items[place].count = add_capped(t->items[place].count, more);
}

const struct tally_entry *tally_find(const struct tally *t, const char *name)
{
	size_t place = 0;

	return index_find(&t->places, span_of(name), &place) && place < t->len ? &t->items[place]
									       : NULL;
}
