#include "analysis/sandboxed/heap/glibc.h"

#include "base/data/units.h"

/* Offsets in a struct malloc_state, and in the header of each heap of a thread's arena. */
enum {
	ARENA_FLAGS = 4,
	ARENA_FAST_BINS = 16,
	ARENA_TOP = 96,
	ARENA_BINS = 112,
	ARENA_NEXT = 2160,
	ARENA_MEMORY = 2184,
	ARENA_MEMORY_MAX = 2192,
	ARENA_SIZE = 2200,
};
enum { HEAP_PREVIOUS = 8, HEAP_SIZE = 16 };
#define HEAP_ALIGNMENT (64 * MIB)

/* A chunk has the size of the one before it, its own size with these flags, and then the block. */
enum { CHUNK_SIZE = 8, CHUNK_HEADER = 16, CHUNK_MIN = 32 };
enum { PREVIOUS_IN_USE = 1, IS_MAPPED = 2, CHUNK_FLAGS = 7, IS_SCATTERED = 2 };
enum {
	WORD = 8,
	FAST_BINS = 10,
	BINS = 127,
	CACHE_BINS = 64,
	LIST_MAX = 1 << 26,
	ARENAS_MAX = 1 << 12
};

struct walker {
	struct census *census;
	struct block_visitor visitor;
	struct counts sizes;	      /* by the bytes that a block can hold */
	VEC(struct code_range) heaps; /* that have been walked */
	VEC(uint64_t) caches;	      /* blocks that have the size of a thread's cache */
	uint64_t free_bytes, unread_bytes;
};

static void walker_release(struct walker *w)
{
	counts_release(&w->sizes);
	VEC_RELEASE(&w->heaps);
	VEC_RELEASE(&w->caches);
}

static uint64_t size_of_chunk(struct subject *s, uint64_t chunk)
{
	return memory_u64(&(struct memory){ s }, chunk + CHUNK_SIZE) & ~(uint64_t)CHUNK_FLAGS;
}

/* An empty bin points to itself, and the list of arenas is a ring. */
static bool is_main_arena(struct subject *s, uint64_t arena)
{
	struct memory m = { s };
	const uint64_t last_bin = arena + ARENA_BINS + (uint64_t)(BINS - 1) * 2 * WORD;
	uint64_t next = arena;

	if (memory_u64(&m, last_bin + WORD) != last_bin - CHUNK_HEADER ||
	    memory_u64(&m, arena + ARENA_MEMORY) > memory_u64(&m, arena + ARENA_MEMORY_MAX))
		return false;
	for (size_t n = 0; n < ARENAS_MAX && !m.failed; n++)
		if ((next = memory_u64(&m, next + ARENA_NEXT)) == arena)
			return true;
	return false;
}

/* It lies in the writable data of the C library, or of a static program. */
static uint64_t find_main_arena(struct subject *s)
{
	struct subject_module *libc = subject_module_named(s, "libc.so");

	libc = libc ? libc : subject_module_named(s, "libc-2.");
	libc = libc ? libc : subject_program(s);
	for (uint64_t page = libc ? libc->start : 0; libc && page < libc->end; page += PAGE_BYTES) {
		struct memory m = { s };
		if (module_constants_at(libc, page).len >= PAGE_BYTES ||
		    (memory_u8(&m, page), m.failed))
			continue;
		for (uint64_t at = page; at < page + PAGE_BYTES; at += WORD)
			if (is_main_arena(s, at))
				return at;
	}
	return 0;
}

/* Where a thread's cache has its lists, by the size of its chunk in each version; or 0. */
static uint64_t cache_lists_at(uint64_t chunk_size)
{
	return chunk_size == 0x250 ? 64 : chunk_size == 0x290 ? 128 : chunk_size == 0x300 ? 152 : 0;
}

static void count_block(struct walker *w, uint64_t chunk, uint64_t usable)
{
	counts_add(&w->sizes, usable, 1, usable);
	w->visitor.visit(w->visitor.context, chunk + CHUNK_HEADER, usable);
}

/* The last chunk is the arena's top, which is free, or a fence. */
static void walk_heap(struct walker *w, uint64_t chunk, uint64_t end)
{
	struct memory m = { w->census->subject };
	uint64_t size = size_of_chunk(m.subject, chunk);

	ignore_result(VEC_PUSH(&w->heaps, ERR_IGNORED, (struct code_range){ chunk, end }));
	while (chunk < end && size >= CHUNK_HEADER && size % CHUNK_HEADER == 0 &&
	       size < end - chunk) {
		const uint64_t next = memory_u64(&m, chunk + size + CHUNK_SIZE);
		if (m.failed)
			break;
		if (!(next & PREVIOUS_IN_USE))
			w->free_bytes += size;
		else if (size >= CHUNK_MIN)
			count_block(w, chunk, size - WORD);
		if (next & PREVIOUS_IN_USE && cache_lists_at(size) != 0)
			ignore_result(VEC_PUSH(&w->caches, ERR_IGNORED, chunk));
		chunk += size;
		size = next & ~(uint64_t)CHUNK_FLAGS;
	}
	if (chunk + size == end)
		w->free_bytes += size;
	else if (subtract_capped(end, chunk) > CHUNK_MIN)
		w->unread_bytes += end - chunk;
}

static void walk_main_heap(struct walker *w, uint64_t arena)
{
	struct memory m = { w->census->subject };
	const uint64_t top = memory_u64(&m, arena + ARENA_TOP),
		       bytes = memory_u64(&m, arena + ARENA_MEMORY);
	const uint64_t end = top + size_of_chunk(m.subject, top);

	if (memory_u32(&m, arena + ARENA_FLAGS) & IS_SCATTERED)
		w->unread_bytes += bytes;
	else if (bytes > 0)
		walk_heap(w, round_up(end - bytes, CHUNK_HEADER), end);
}

/* The arena itself lies in its first heap, just after the header. */
static void walk_thread_heaps(struct walker *w, uint64_t arena)
{
	struct memory m = { w->census->subject };
	uint64_t heap = round_down(memory_u64(&m, arena + ARENA_TOP), HEAP_ALIGNMENT);

	for (size_t n = 0; heap != 0 && memory_u64(&m, heap) == arena && n < ARENAS_MAX; n++) {
		const bool is_first = heap == round_down(arena, HEAP_ALIGNMENT);
		walk_heap(w,
			  round_up(is_first ? arena + ARENA_SIZE : heap + arena % HEAP_ALIGNMENT,
				   CHUNK_HEADER),
			  heap + MIN(memory_u64(&m, heap + HEAP_SIZE), HEAP_ALIGNMENT));
		heap = memory_u64(&m, heap + HEAP_PREVIOUS);
	}
}

/* From 2.32 on, a link is scrambled with its own address. `bias` leads from a link to its chunk. */
static uint64_t next_on_list(struct subject *s, uint64_t chunk, uint64_t bias)
{
	const uint64_t link = chunk + CHUNK_HEADER;
	const uint64_t stored = memory_u64(&(struct memory){ s }, link),
		       plain = stored ^ link >> 12;

	if (stored == 0 || plain == 0)
		return 0;
	return (plain % CHUNK_HEADER == 0 &&
				size_of_chunk(s, plain - bias) == size_of_chunk(s, chunk)
			? plain
			: stored) -
	       bias;
}

/* The chunks of these lists are free, though their neighbours say otherwise. */
static void uncount_list(struct walker *w, uint64_t chunk, uint64_t size, uint64_t bias)
{
	struct subject *s = w->census->subject;
	struct counted *entry = counts_entry(&w->sizes, size - WORD);

	for (size_t n = 0; entry && entry->count > 0 && chunk != 0 &&
			   size_of_chunk(s, chunk) == size && n < LIST_MAX;
	     n++) {
		entry->count--;
		entry->bytes -= size - WORD;
		w->free_bytes += size;
		chunk = next_on_list(s, chunk, bias);
	}
}

static uint64_t size_of_bin(uint64_t bin)
{
	return CHUNK_MIN + bin * CHUNK_HEADER;
}

/* In a thread's cache, each list has chunks of its own size, and all of those are marked with one
 * key. */
static void uncount_cache(struct walker *w, uint64_t cache)
{
	struct memory m = { w->census->subject };
	uint64_t heads[CACHE_BINS], key = 0;

	memory_read(&m, cache + CHUNK_HEADER + cache_lists_at(size_of_chunk(m.subject, cache)),
		    heads, sizeof heads);
	for (size_t bin = 0; bin < CACHE_BINS; bin++) {
		if (heads[bin] == 0)
			continue;
		key = key != 0 ? key : memory_u64(&m, heads[bin] + WORD);
		if (size_of_chunk(m.subject, heads[bin] - CHUNK_HEADER) != size_of_bin(bin) ||
		    key == 0 || memory_u64(&m, heads[bin] + WORD) != key)
			return;
	}
	for (size_t bin = 0; bin < CACHE_BINS; bin++)
		if (heads[bin] != 0)
			uncount_list(w, heads[bin] - CHUNK_HEADER, size_of_bin(bin), CHUNK_HEADER);
}

static int by_start(const void *a, const void *b)
{
	return compare_u64(((const struct code_range *)a)->start,
			   ((const struct code_range *)b)->start);
}

/* A block that was aligned has its chunk further in, and only the first header tells of the
 * mapping. */
static uint64_t count_mapped_chunk(struct walker *w, uint64_t page, uint64_t mapping_end)
{
	struct memory m = { w->census->subject };
	const uint64_t word = memory_u64(&m, page + CHUNK_SIZE), size = word - IS_MAPPED;

	if (word % PAGE_BYTES != IS_MAPPED || size == 0 || size > mapping_end - page ||
	    memory_u64(&m, page) != 0)
		return PAGE_BYTES;
	count_block(w, page, size - CHUNK_HEADER);
	return size;
}

/* No list has the large blocks, each of which has pages of its own. */
static void find_mapped_chunks(struct walker *w)
{
	uint64_t page = 0;

	VEC_SORT(&w->heaps, by_start);
	VEC_EACH(range, &w->census->ranges)
		for (page = MAX(page, range->start); page < range->end;) {
			const struct code_range *heap = VEC_FLOOR(&w->heaps, start, page);
			page = heap && page < heap->end
				       ? round_up(heap->end, PAGE_BYTES)
				       : page + count_mapped_chunk(w, page, range->mapping_end);
		}
}

static void walk_arenas(struct walker *w, uint64_t first)
{
	struct memory m = { w->census->subject };
	uint64_t arena = first;

	walk_main_heap(w, first);
	while ((arena = memory_u64(&m, arena + ARENA_NEXT)) != first && !m.failed)
		walk_thread_heaps(w, arena);
	do {
		for (uint64_t bin = 0; bin < FAST_BINS; bin++)
			uncount_list(w, memory_u64(&m, arena + ARENA_FAST_BINS + bin * WORD),
				     size_of_bin(bin), 0);
	} while ((arena = memory_u64(&m, arena + ARENA_NEXT)) != first && !m.failed);
	VEC_EACH(cache, &w->caches)
		uncount_cache(w, *cache);
	find_mapped_chunks(w);
}

static void name_size(const void *unused, uint64_t usable, struct buf *out)
{
	(void)unused;
	buf_printf(out, "up to %lu bytes", usable);
}

/* By a function that only that allocator has, in a library that has malloc too. */
static const char *other_allocator(struct subject *s)
{
	static const struct {
		const char *name, *symbol;
	} known[] = { { "jemalloc", "mallctl" },
		      { "tcmalloc", "tc_malloc" },
		      { "mimalloc", "mi_malloc" } };

	VEC_EACH(module, &s->modules)
		ARRAY_EACH(each, known)
			if ((module->is_program || span_has(span_of(module->path), "alloc")) &&
			    module_symbol_address(module, each->symbol) != 0 &&
			    module_symbol_address(module, "malloc") != 0)
				return each->name;
	return subject_module_named(s, "ld-musl") ? "musl's malloc" : NULL;
}

void glibc_count_blocks(struct census *c, struct block_visitor visitor)
{
	const char *other = other_allocator(c->subject);
	const uint64_t arena = c->subject->arch->word == WORD ? find_main_arena(c->subject) : 0;
	SCOPED(walker) w = { c, visitor };

	if (other)
		subject_gap(c->subject,
			    "it uses another allocator, %s, whose blocks we do not read", other);
	if (arena != 0) {
		walk_arenas(&w, arena);
		census_add_table(c, HEAP_MALLOC, &w.sizes, w.free_bytes, name_size, NULL);
	} else if (!other && c->answer->len == 0) {
		subject_gap(c->subject,
			    "glibc's malloc is not in use, or is of a version that we do not read");
	}
	if (w.unread_bytes > 0)
		subject_gap(c->subject,
			    "%s of malloc's memory is not counted: it is damaged, was being "
			    "changed, or "
			    "is not in one piece",
			    size_phrase(w.unread_bytes).text);
}
