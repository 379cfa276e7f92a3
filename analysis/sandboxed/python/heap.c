#include "analysis/sandboxed/python/heap.h"

#include "analysis/sandboxed/python/types.h"

/* Offsets in the header of a pool, which has blocks of one size. */
enum {
	POOL_USED = 0,
	POOL_FREE_LIST = 8,
	POOL_CLASS = 36,
	POOL_NEXT = 40,
	POOL_LAST = 44,
	POOL_HEADER = 48
};
enum { ALIGNMENT = 16, CLASSES = 32, POOL_SIZE_MAX = 16384, WORD = 8 };
/* A note on a key: it is no type, or its objects begin so far into their blocks, plus 1. */
enum { NOT_A_TYPE = -1 };
/* The key of the blocks that hold no object. */
enum { KEY_OF_BUFFERS = 1 };

/* The collector's links, and pointers to a dict and to weak references, come before the object. */
static int64_t note_on_type(const struct python_build *b, uint64_t type)
{
	struct memory m = { b->subject };
	const uint64_t flags = python_type_flags(b, &m, type);
	const bool is_managed =
		b->minor >= 11 && flags & (PY_TYPE_HAS_MANAGED_DICT | PY_TYPE_HAS_MANAGED_WEAKREF);

	return m.failed ? NOT_A_TYPE
			: 1 + (flags & PY_TYPE_HAS_GC ? ALIGNMENT : 0) +
				  (is_managed ? ALIGNMENT : 0);
}

/* An object on a type's own free list has no references. */
bool python_count_block(const struct python_build *b, struct census *c, uint64_t address,
			uint64_t size)
{
	uint64_t words[6] = { 0 };

	memory_read(&(struct memory){ b->subject }, address, words, MIN(size, sizeof words));
	for (size_t n = 0; n < ARRAY_LEN(words); n += 2) {
		const uint64_t references = words[n], type = words[n + 1];
		if ((uint32_t)references == 0 || (uint16_t)(references >> 32) != 0 ||
		    type % WORD != 0 || type < PAGE_BYTES || type >> 48 != 0)
			continue;
		struct counted *entry = counts_entry(&c->objects, type);
		if (entry && entry->note == 0)
			entry->note = note_on_type(b, type);
		if (entry && entry->note == (int64_t)(1 + n * WORD)) {
			entry->count++;
			entry->bytes += size;
			return true;
		}
	}
	return false;
}

/* Returns the bytes that are free in it; 0 if there is no pool. */
static uint64_t count_pool(const struct python_build *b, struct census *c, uint64_t pool,
			   uint64_t pool_size)
{
	struct memory m = { b->subject };
	const uint64_t size = ((uint64_t)memory_u32(&m, pool + POOL_CLASS) + 1) * ALIGNMENT;
	const uint64_t end = memory_u32(&m, pool + POOL_NEXT),
		       used = memory_u32(&m, pool + POOL_USED);
	bool is_free[POOL_SIZE_MAX / ALIGNMENT] = { 0 };

	if (size > (uint64_t)CLASSES * ALIGNMENT ||
	    memory_u32(&m, pool + POOL_LAST) != pool_size - size || end > pool_size ||
	    used * size > end)
		return 0;
	for (uint64_t at = memory_u64(&m, pool + POOL_FREE_LIST) - pool;
	     at < pool_size && !is_free[at / ALIGNMENT]; at = memory_u64(&m, pool + at) - pool)
		is_free[at / ALIGNMENT] = true;
	for (uint64_t at = POOL_HEADER; used > 0 && at + size <= end; at += size)
		if (!is_free[at / ALIGNMENT] && !python_count_block(b, c, pool + at, size))
			counts_add(&c->objects, KEY_OF_BUFFERS, 1, size);
	return pool_size - used * size;
}

static void name_type(const void *context, uint64_t type, struct buf *out)
{
	const struct python_build *b = context;

	if (type == KEY_OF_BUFFERS)
		buf_add_text(out, "(small buffers of lists, dicts and others)");
	else
		python_add_type_name(b, &(struct memory){ b->subject }, type, out);
}

void python_count_heap(const struct python_build *b, struct census *c)
{
	const uint64_t pool_size = b->minor >= 10 ? POOL_SIZE_MAX : PAGE_BYTES;
	uint64_t free_bytes = 0;

	if (b->at[PY_OBJECT_TYPE] != WORD) {
		subject_gap(b->subject, "a free-threaded CPython has its objects in mimalloc, "
					"which we do not read");
		return;
	}
	VEC_EACH(range, &c->ranges)
		for (uint64_t pool = round_up(range->start, pool_size); pool < range->end;
		     pool += pool_size)
			free_bytes += count_pool(b, c, pool, pool_size);
	census_add_table(c, HEAP_PYTHON, &c->objects, free_bytes, name_type, b);
}
