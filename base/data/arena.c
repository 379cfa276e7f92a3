#include "base/data/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>

/* Blocks double in size, so that a small document costs little and a large one few calls. */
#define BLOCK_MIN (2 * KIB)
#define BLOCK_MAX (256 * KIB)

struct arena_block {
	struct arena_block *older;
	size_t used, size;
	alignas(max_align_t) uint8_t bytes[];
};

void arena_release(struct arena *a)
{
	while (a->newest) {
		struct arena_block *block = a->newest;
		a->newest = block->older;
		free(block);
	}
	json_decref(a->held);
	*a = (struct arena){ 0 };
}

bool arena_check(const struct arena *a, struct err *e)
{
	return !a->failed || err_memory(e);
}

static void *fail(struct arena *a)
{
	a->failed = true;
	return NULL;
}

void *arena_alloc(struct arena *a, size_t count, size_t item_size)
{
	struct arena_block *block = a->newest;
	size_t size = 0;

	if (__builtin_mul_overflow(count, item_size, &size) || size > SIZE_MAX / 4)
		return fail(a);
	size = round_up(size, alignof(max_align_t));
	if (!block || size > block->size - block->used) {
		const size_t usual = block ? MIN(2 * block->size, BLOCK_MAX) : BLOCK_MIN;
		block = calloc(1, sizeof *block + MAX(size, usual));
		if (!block)
			return fail(a);
		block->older = a->newest;
		block->size = MAX(size, usual);
		a->newest = block;
	}
	block->used += size;
	return block->bytes + block->used - size;
}

const char *arena_string(struct arena *a, struct span text)
{
	char *copy = arena_alloc(a, text.len + 1, 1);

	if (copy)
		span_copy(text, copy, text.len + 1);
	return copy;
}

const char *arena_text(struct arena *a, struct span text)
{
	return text.len > 0 ? arena_string(a, text) : NULL;
}

const char *arena_printf(struct arena *a, const char *format, ...)
{
	SCOPED_FREE char *text = NULL;
	va_list args;

	va_start(args, format);
	const int len = vasprintf(&text, format, args);
	va_end(args);
	if (len >= 0)
		return arena_string(a, SPAN(text, (size_t)len));
	text = NULL; /* vasprintf leaves it undefined */
	return fail(a);
}

json_t *arena_hold(struct arena *a, json_t *value)
{
	if (!value)
		return NULL;
	a->held = a->held ? a->held : json_array();
	return json_array_append_new(a->held, value) == 0 ? value : fail(a);
}

bool arena_reserve(struct arena *a, void *items_pointer, size_t *capacity, size_t len,
		   size_t item_size)
{
	if (len < *capacity)
		return true;
	const size_t wanted = MAX(len + 4, 2 * len);
	void *old = NULL, *items = arena_alloc(a, wanted, item_size);
	if (!items)
		return false;
	memcpy(&old, items_pointer, sizeof old);
	if (len > 0)
		memcpy(items, old, len * item_size);
	memcpy(items_pointer, &items, sizeof items);
	*capacity = wanted;
	return true;
}
