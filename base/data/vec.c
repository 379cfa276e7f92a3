#include "base/data/vec.h"

bool vec_reserve(void *items_pointer, size_t *capacity, size_t len, size_t item_size, struct err *e)
{
	if (len < *capacity)
		return true;
	const size_t wanted = MAX(len + 8, *capacity * 2);
	void *items = NULL;
	memcpy(&items, items_pointer, sizeof items);
	items = reallocarray(items, wanted, item_size);
	if (!items)
		return err_memory(e);
	memcpy(items_pointer, &items, sizeof items);
	*capacity = wanted;
	return true;
}

void vec_sort(void *items, size_t len, size_t item_size, int (*compare)(const void *, const void *))
{
	if (len > 1)
		qsort(items, len, item_size, compare);
}

void *vec_floor(void *items, size_t len, size_t item_size, size_t field_offset, uint64_t key)
{
	size_t low = 0;
	size_t high = len;
	while (low < high) {
		const size_t middle = low + (high - low) / 2;
		uint64_t field = 0;
		memcpy(&field, (char *)items + middle * item_size + field_offset, sizeof field);
		if (field <= key)
			low = middle + 1;
		else
			high = middle;
	}
	return low > 0 ? (char *)items + (low - 1) * item_size : NULL;
}

void strings_release(struct strings *s)
{
	VEC_EACH(text, s)
		free(*text);
	VEC_RELEASE(s);
}

bool strings_add(struct strings *s, struct span text, struct err *e)
{
	char *copy = span_dup(text);
	if (copy && VEC_PUSH(s, e, copy))
		return true;
	free(copy);
	return err_memory(e);
}

bool strings_have(const struct strings *s, const char *text)
{
	VEC_EACH(item, s)
		if (strcmp(*item, text) == 0)
			return true;
	return false;
}

static int compare_strings(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void strings_sort(struct strings *s)
{
	VEC_SORT(s, compare_strings);
}
