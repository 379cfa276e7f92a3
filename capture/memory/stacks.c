#include "capture/memory/stacks.h"

/* The threads share ALL_STACKS, but each gets between STACK_MIN and STACK_MAX. */
#define ALL_STACKS (32 * MIB)
#define STACK_MIN (16 * KIB)
#define STACK_MAX (8 * MIB + 64 * KIB)
/* After an overflow the stack pointer lies in the guard, up to this far below the stack. */
#define OVERFLOW_MAX (1 * MIB)
#define HANDLER_DEPTH_MAX (64 * KIB)
#define DATA_MAX (64 * KIB)
#define ALL_DATA (8 * MIB)

static const struct mapping *find_stack(const struct mappings *all, uint64_t sp)
{
	const struct mapping *m = VEC_FLOOR(all, start, sp);
	if (m && sp < m->end && m->access & PF_W)
		return m;
	m = m ? m + 1 : all->items;
	const bool overflowed = m && m < all->items + all->len && m->start - sp <= OVERFLOW_MAX;
	return overflowed && m->access & PF_W ? m : NULL;
}

/* Returns where the copy ends, or 0. */
static uint64_t copy_stack(struct saved_pages *pages, const struct mappings *all, uint64_t sp,
			   uint64_t thread_pointer, uint64_t limit)
{
	const struct mapping *m = find_stack(all, sp);
	if (!m)
		return 0;
	const uint64_t start = MAX(m->start, subtract_capped(sp, RED_ZONE));
	uint64_t end = start + MIN(m->end - start, limit);
	/* The thread control block tops the stack; other memory may follow in the mapping. */
	if (thread_pointer > start && thread_pointer < end)
		end = MIN(end, thread_pointer + PAGE_BYTES);
	/* If the core was cut short, halve the range until it can be read. */
	while (end > start && !saved_pages_add(pages, start, end, ERR_IGNORED))
		end = start + (end - start) / 2 * (end - start > PAGE_BYTES);
	return end;
}

/* The stack pointer of the code that a signal handler interrupted, if on another stack; or 0. */
static uint64_t find_other_stack(const struct saved_pages *pages, const struct arch *arch,
				 uint64_t sp, uint64_t end)
{
	const struct span stack = span_slice(saved_pages_at(pages, sp), 0, HANDLER_DEPTH_MAX);
	for (size_t at = 0; at < stack.len; at += arch->word) {
		struct signal_frame frame;
		if (!arch->read_signal_frame(span_from(stack, at), &frame))
			continue;
		const uint64_t other = frame.interrupted.slots[arch->sp_slot];
		if (other < sp || other >= end)
			return other;
	}
	return 0;
}

/* Returns whether the stack may go on past `limit`. */
static bool copy_thread(struct saved_pages *pages, const struct mappings *mappings,
			const struct arch *arch, const struct core_notes *notes, size_t index,
			uint64_t limit)
{
	const uint64_t *slots = notes->threads.items[index].registers.slots;
	const uint64_t sp = slots[arch->sp_slot];
	const uint64_t self = arch->tls_slot ? slots[arch->tls_slot] : 0;
	const uint64_t end = copy_stack(pages, mappings, sp, self, limit);
	const uint64_t below =
		arch_control_block_has(arch, &notes->threads.items[index].registers, self)
			? KIB
			: 3 * KIB;
	if (self > PAGE_BYTES)
		ignore_result(saved_pages_add(pages, self - below,
					      add_capped(self, 4 * KIB - below), ERR_IGNORED));
	/* A thread whose sp is just below its control block is on no alternate stack. */
	const uint64_t other =
		index > 0 && self > sp && self < end ? 0 : find_other_stack(pages, arch, sp, end);
	if (other)
		copy_stack(pages, mappings, other, self, limit);
	return subtract_capped(end, sp) + RED_ZONE >= limit;
}

static uint64_t share_of(uint64_t bytes, size_t threads)
{
	return MIN(MAX(bytes / threads, STACK_MIN), STACK_MAX);
}

void stacks_copy(struct saved_pages *pages, const struct mappings *mappings,
		 const struct arch *arch, const struct core_notes *notes, size_t most)
{
	const size_t threads = MIN(notes->threads.len, most);
	const uint64_t usual_share = share_of(ALL_STACKS, threads);
	pages->limit += 2 * STACK_MAX + 2 * threads * (usual_share + 2 * PAGE_BYTES);

	/* The first thread matters most, so it comes before memory can run short. */
	const uint64_t first_share = share_of(saved_pages_room(pages) / 2, 1);
	if (copy_thread(pages, mappings, arch, notes, 0, first_share) && first_share < STACK_MAX)
		pages->hit_ceiling = true;

	/* The rest is for the headers and the data. */
	const uint64_t room = saved_pages_room(pages) / 4 * 3;
	const uint64_t share = MIN(share_of(room, threads), usual_share);
	const size_t count = MIN(threads, 1 + room / share);
	pages->hit_ceiling = pages->hit_ceiling || count < threads;
	/* Later threads have lower stacks, and adding saved pages is quickest in address order. */
	for (size_t i = count - 1; i > 0; i--)
		if (copy_thread(pages, mappings, arch, notes, i, share) && share < usual_share)
			pages->hit_ceiling = true;
}

void stacks_copy_data(struct saved_pages *pages, const struct mappings *mappings)
{
	const uint64_t before = pages->bytes.len;
	/* The headers come next, and no stack can be unwound without them. */
	const uint64_t most = MIN(ALL_DATA, saved_pages_room(pages) / 2);
	pages->limit += ALL_DATA;
	VEC_EACH(m, mappings) {
		const bool follows_data = m > mappings->items && m[-1].inode != 0 &&
					  m[-1].end == m->start && m[-1].access & PF_W;
		const bool is_data =
			m->inode != 0 ? m->offset > 0 && !(m->access & PF_X) : follows_data;
		if (is_data && !(m->flags & MAPPING_SHARED) && mapping_size(m) <= DATA_MAX &&
		    pages->bytes.len - before + DATA_MAX <= most)
			ignore_result(saved_pages_add(pages, m->start, m->end, ERR_IGNORED));
	}
}

void stacks_copy_headers(struct saved_pages *pages, const struct mappings *mappings)
{
	enum { HEADERS_MAX = 8192 };
	size_t count = 0;
	/* The loader's list, which is read next, needs room too. */
	pages->limit += HEADERS_MAX * PAGE_BYTES + 32 * MIB;
	VEC_EACH(m, mappings) {
		if (strcmp(m->path, "[vdso]") == 0)
			ignore_result(saved_pages_add(pages, m->start,
						      m->start + MIN(mapping_size(m), DATA_MAX),
						      ERR_IGNORED));
		else if (m->inode != 0 && m->offset == 0 && !(m->flags & MAPPING_SHARED) &&
			 pages->source.read && elf_starts_at(pages->source, m->start) &&
			 count++ < HEADERS_MAX)
			ignore_result(saved_pages_add(pages, m->start, m->start + PAGE_BYTES,
						      ERR_IGNORED));
	}
}

/* Splits a mapping into segments, each of which begins with a run of saved pages. */
static bool add_segments(struct segments *loads, const struct saved_pages *pages,
			 const struct mapping *m, struct err *e)
{
	for (uint64_t at = m->start; at < m->end;) {
		uint64_t stored_end = at;
		while (stored_end < m->end && saved_pages_at(pages, stored_end).len > 0)
			stored_end =
				MIN(m->end, stored_end + saved_pages_at(pages, stored_end).len);
		const struct saved_range *last = VEC_FLOOR(&pages->ranges, address, stored_end);
		const size_t next = last ? (size_t)(last - pages->ranges.items) + 1 : 0;
		const uint64_t end = stored_end < m->end && next < pages->ranges.len
					     ? MIN(m->end, pages->ranges.items[next].address)
					     : m->end;
		/* A debugger would show the rest of such a segment as zeros, which it was not. */
		const uint64_t size = m->access & PF_W ? stored_end - at : end - at;
		if (size > 0 && !VEC_PUSH(loads, e,
					  (struct segment){ .flags = m->access,
							    .address = at,
							    .stored = stored_end - at,
							    .size = size }))
			return false;
		at = end;
	}
	return true;
}

bool stacks_make_core(const struct saved_pages *pages, const struct mappings *mappings,
		      struct span notes, struct core_layout *layout, struct buf *head,
		      struct err *e)
{
	VEC_EACH(m, mappings)
		if (!add_segments(&layout->loads, pages, m, e))
			return false;
	return core_make_layout(layout, notes, head, e);
}
