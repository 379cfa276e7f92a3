#include "analysis/sandboxed/heap/counts.h"

enum { SLOTS_MIN = 1 << 10, SLOTS_MAX = 1 << 22 };

void counts_release(struct counts *c)
{
	free(c->items);
	*c = (struct counts){ 0 };
}

static struct counted *slot_of(const struct counts *c, uint64_t key)
{
	size_t n = (key * UINT64_C(0x9e3779b97f4a7c15)) >> 32 & (c->len - 1);

	while (c->items[n].key != 0 && c->items[n].key != key)
		n = (n + 1) & (c->len - 1);
	return &c->items[n];
}

static bool grow(struct counts *c)
{
	const size_t len = MAX(2 * c->len, SLOTS_MIN);
	const struct counts larger = { len <= SLOTS_MAX ? calloc(len, sizeof *c->items) : NULL, len,
				       c->used };

	if (!larger.items)
		return false;
	VEC_EACH(entry, c)
		if (entry->key != 0)
			*slot_of(&larger, entry->key) = *entry;
	free(c->items);
	*c = larger;
	return true;
}

struct counted *counts_entry(struct counts *c, uint64_t key)
{
	struct counted *entry = c->len > 0 ? slot_of(c, key) : NULL;

	if (key == 0 || (entry && entry->key == key))
		return key == 0 ? NULL : entry;
	if (2 * c->used >= c->len && !grow(c))
		return NULL;
	entry = slot_of(c, key);
	entry->key = key;
	c->used++;
	return entry;
}

void counts_add(struct counts *c, uint64_t key, uint64_t count, uint64_t bytes)
{
	struct counted *entry = counts_entry(c, key);

	if (entry) {
		entry->count += count;
		entry->bytes += bytes;
	}
}
