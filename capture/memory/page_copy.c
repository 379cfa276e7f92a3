#include "capture/memory/page_copy.h"

#include "bundle/elf/arch.h"

#define BLOCK_BYTES ((uint64_t)BLOCK_PAGES * PAGE_BYTES)

void page_copy_release(struct page_copy *c)
{
	VEC_EACH(block, &c->blocks)
		free(block->slots);
	VEC_RELEASE(&c->blocks);
	VEC_RELEASE(&c->free_slots);
	*c = (struct page_copy){ 0 };
}

/* The place of the first block that ends after `address`. */
static size_t first_block(const struct page_copy *c, uint64_t address)
{
	const struct page_block *b = VEC_FLOOR(&c->blocks, address, address);

	return b ? (size_t)(b - c->blocks.items) + (address - b->address >= BLOCK_BYTES) : 0;
}

/* NULL if there is no block for that page. */
static uint32_t *slot_of(const struct page_copy *c, uint64_t address)
{
	const size_t n = first_block(c, address);

	return n < c->blocks.len && c->blocks.items[n].address <= address
		       ? &c->blocks.items[n].slots[address % BLOCK_BYTES / PAGE_BYTES]
		       : NULL;
}

static uint8_t *bytes_of(const struct page_copy *c, uint32_t slot)
{
	return c->room + (uint64_t)(slot - 1) * PAGE_BYTES;
}

static bool add_block(struct page_copy *c, uint64_t address, struct err *e)
{
	const size_t n = first_block(c, address);
	const struct page_block block = { round_down(address, BLOCK_BYTES),
					  calloc(BLOCK_PAGES, sizeof *block.slots) };

	if (!block.slots || !VEC_PUSH(&c->blocks, e, block)) {
		free(block.slots);
		return err_memory(e);
	}
	struct page_block *place = &c->blocks.items[n];
	memmove(place + 1, place, (c->blocks.len - 1 - n) * sizeof *place);
	*place = block;
	return true;
}

bool page_copy_place(struct page_copy *c, uint64_t address, uint8_t **out, struct err *e)
{
	uint32_t *slot = slot_of(c, address);

	if (!slot && (!add_block(c, address, e) || !(slot = slot_of(c, address))))
		return err_memory(e);
	if (*slot == 0 && c->free_slots.len > 0)
		*slot = c->free_slots.items[--c->free_slots.len];
	else if (*slot == 0 && c->slots_used < MIN(c->room_bytes / PAGE_BYTES, UINT32_MAX))
		*slot = ++c->slots_used;
	else if (*slot == 0)
		return err_set(e, EFBIG, "it has more pages than we have room for");
	*out = bytes_of(c, *slot);
	return true;
}

void page_copy_drop(struct page_copy *c, uint64_t start, uint64_t end)
{
	for (size_t n = first_block(c, start); n < c->blocks.len; n++) {
		const struct page_block *b = &c->blocks.items[n];
		if (b->address >= end)
			return;
		for (size_t i = subtract_capped(start, b->address) / PAGE_BYTES;
		     i < MIN((end - b->address) / PAGE_BYTES, BLOCK_PAGES); i++) {
			const uint32_t slot = TAKE(b->slots[i]);
			/* If memory runs out, the slot is only not used again. */
			if (slot != 0)
				ignore_result(VEC_PUSH(&c->free_slots, ERR_IGNORED, slot));
		}
	}
}

/* The first page in [at, end) that the copy has, or else lacks; or `end`. */
static uint64_t find_page(const struct page_copy *c, uint64_t at, uint64_t end, bool is_held)
{
	for (size_t n = first_block(c, at); n < c->blocks.len && at < end; n++) {
		const struct page_block *b = &c->blocks.items[n];
		if (b->address > at && !is_held)
			return at;
		for (at = MAX(at, b->address); at < end && at - b->address < BLOCK_BYTES;
		     at += PAGE_BYTES)
			if ((b->slots[(at - b->address) / PAGE_BYTES] != 0) == is_held)
				return at;
	}
	return is_held ? end : MIN(at, end);
}

bool page_copy_find_run(const struct page_copy *c, uint64_t *start, uint64_t *end)
{
	*start = find_page(c, *start, *end, true);
	*end = find_page(c, *start, *end, false);
	return *start < *end;
}

void page_copy_read(const struct page_copy *c, uint64_t address, uint8_t *into, size_t len)
{
	for (size_t done = 0, step = 0; done < len; done += step) {
		const uint32_t *slot = slot_of(c, address + done);
		const size_t skip = (address + done) % PAGE_BYTES;
		step = MIN(len - done, PAGE_BYTES - skip);
		if (slot && *slot != 0)
			memcpy(into + done, bytes_of(c, *slot) + skip, step);
		else
			memset(into + done, 0, step);
	}
}

static bool read_copy(void *context, uint64_t address, uint8_t *into, size_t len, struct err *e)
{
	(void)e;
	page_copy_read(context, address, into, len);
	return true;
}

struct reader page_copy_reader(struct page_copy *c)
{
	return (struct reader){ read_copy, c };
}
