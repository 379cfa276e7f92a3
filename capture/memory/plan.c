#include "capture/memory/plan.h"

#include "base/sys/clock.h"

/* The head and the trailer may each need an extent too. */
#define RUN_EXTENTS_MAX (TAR_EXTENTS_MAX - 2)
#define BRIDGE_MAX (1 * MIB)

void plan_release(struct plan *p)
{
	VEC_RELEASE(&p->runs);
	extents_release(&p->extents);
	*p = (struct plan){ 0 };
}

struct planner {
	struct plan *plan;
	uint64_t max_bytes, deadline;
	struct segments in_file_order;
	const struct segment *segment;
};

static void planner_release(struct planner *p)
{
	VEC_RELEASE(&p->in_file_order);
}

static bool add_run(void *context, uint64_t address, uint64_t len, enum read_method method,
		    struct err *e)
{
	struct planner *p = context;
	struct plan *plan = p->plan;
	const struct run run = { plan->page_bytes,
				 p->segment->offset + (address - p->segment->address), address, len,
				 method };
	struct run *last = VEC_LAST(&plan->runs);
	const uint64_t end = last ? last->offset + last->len : plan->head.len;

	if (len == 0)
		return !deadline_passed(p->deadline) || err_set(e, ERR_DEADLINE, "time ran out");
	if (run.offset < end)
		return err_set(e, ESTALE, "the segments of its core overlap");
	plan->page_bytes += len;
	if (plan->page_bytes > p->max_bytes)
		return err_set(e, ERR_OVER_LIMIT, "it has more than %s of pages",
			       size_phrase(p->max_bytes).text);
	if (!last || run.offset != end || address != last->address + last->len ||
	    method != last->method || address > INT64_MAX)
		return VEC_PUSH(&plan->runs, e, run);
	last->len += len;
	return true;
}

static bool add_segment(struct planner *p, const struct segment *s, struct err *e)
{
	const struct live_memory *memory = p->plan->memory;

	p->segment = s;
	if (!memory)
		return add_run(p, s->address, s->stored, READ_PRESENT, e);
	const struct mapping *m = mappings_find_segment(memory->mappings, s);
	return m ? live_memory_scan(memory, m, s->stored, (struct page_visitor){ add_run, p }, e)
		 : err_set(e, ESTALE, "its memory map is not the one that the core describes");
}

static uint64_t hole_before(const struct run *run)
{
	return run->offset - (run[-1].offset + run[-1].len);
}

/* How many extents the runs take if the holes of up to `bridge` bytes are stored. */
static size_t count_extents(const struct plan *p, uint64_t bridge)
{
	size_t count = 1;

	for (size_t i = 1; i < p->runs.len; i++)
		count += hole_before(&p->runs.items[i]) > bridge;
	return count;
}

static bool choose_bridge(struct plan *p, struct err *e)
{
	while (p->runs.len > RUN_EXTENTS_MAX && count_extents(p, p->bridge) > RUN_EXTENTS_MAX) {
		p->bridge = MAX(2 * p->bridge, PAGE_BYTES);
		if (p->bridge > BRIDGE_MAX)
			return err_set(e, E2BIG, "its pages are scattered over too many places");
	}
	return true;
}

static int by_offset(const void *a, const void *b)
{
	return compare_u64(((const struct segment *)a)->offset,
			   ((const struct segment *)b)->offset);
}

bool plan_make(struct plan *p, uint64_t max_page_bytes, uint64_t deadline, struct err *e)
{
	SCOPED(planner) planner = { p, max_page_bytes, deadline };

	VEC_EACH(s, &p->layout->loads)
		if (s->stored > 0 && !VEC_PUSH(&planner.in_file_order, e, *s))
			return false;
	VEC_SORT(&planner.in_file_order, by_offset);
	VEC_EACH(s, &planner.in_file_order)
		if (!add_segment(&planner, s, e))
			return false;
	return choose_bridge(p, e);
}

bool plan_make_of_saved(struct plan *p, struct saved_pages *saved, struct err *e)
{
	p->pages = saved_pages_reader(saved);
	return plan_make(p, UNLIMITED, UNLIMITED, e);
}

bool plan_list_extents(struct plan *p, struct err *e)
{
	const struct buf *trailer = &p->layout->trailer;
	size_t excess = subtract_capped(count_extents(p, 0), RUN_EXTENTS_MAX);

	extents_release(&p->extents);
	if (!extents_add(&p->extents, 0, p->head.len, e))
		return false;
	VEC_EACH(run, &p->runs) {
		const uint64_t hole = run > p->runs.items ? hole_before(run) : 0;
		const uint64_t zeros = excess > 0 && hole <= p->bridge ? hole : 0;
		excess -= zeros > 0;
		if (!extents_add(&p->extents, run->offset - zeros, zeros + run->len, e))
			return false;
	}
	return trailer->len == 0 ||
	       extents_add(&p->extents, p->layout->trailer_at, trailer->len, e);
}

/* Reads of the process that are put off, so that one system call can make many. */
struct batch {
	const struct plan *plan;
	struct piece pieces[PIECES_PER_CALL];
	size_t len;
};

static bool batch_flush(struct batch *b, struct err *e)
{
	const size_t len = TAKE(b->len);

	return len == 0 || live_memory_read_pieces(b->plan->memory, b->pieces, len, e);
}

/* Reads `len` bytes of the run, from `skip` on. */
static bool batch_add_run(struct batch *b, const struct run *run, uint64_t skip, uint8_t *into,
			  size_t len, struct err *e)
{
	const struct plan *p = b->plan;
	struct span staged = p->staged;

	if (staged.data)
		return reader_read(reader_of_span(&staged), run->at + skip, into, len, e);
	if (p->pages.read)
		return reader_read(p->pages, run->address + skip, into, len, e);
	b->pieces[b->len++] = (struct piece){ run->address + skip, into, len, run->method };
	return b->len < ARRAY_LEN(b->pieces) || batch_flush(b, e);
}

static bool read_runs(void *context, uint64_t at, uint8_t *into, size_t len, struct err *e)
{
	const struct plan *p = context;
	struct batch b = { p };
	const struct run *run = VEC_FLOOR(&p->runs, at, at);

	if (len > subtract_capped(p->page_bytes, at))
		return err_set(e, ENODATA, "the core ends early");
	for (size_t done = 0; done < len; run++) {
		const uint64_t skip = at + done - run->at;
		const size_t step = MIN(len - done, run->len - skip);
		if (!batch_add_run(&b, run, skip, into + done, step, e))
			return false;
		done += step;
	}
	return batch_flush(&b, e);
}

/* Fills a range of the file that has no run: with the head, the trailer and zeros. */
static void fill_between_runs(const struct plan *p, uint64_t offset, uint8_t *into, size_t len)
{
	const uint64_t lead = subtract_capped(p->layout->trailer_at, offset);
	const struct span head = span_slice(p->head, offset, len);
	const struct span trailer = span_slice(buf_span(&p->layout->trailer),
					       subtract_capped(offset, p->layout->trailer_at),
					       subtract_capped(len, lead));

	memset(into, 0, len);
	if (head.len > 0)
		memcpy(into, head.data, head.len);
	if (trailer.len > 0)
		memcpy(into + lead, trailer.data, trailer.len);
}

static bool batch_add_range(struct batch *b, uint64_t offset, uint8_t *into, size_t len,
			    struct err *e)
{
	const struct plan *p = b->plan;
	const struct run *first = VEC_FLOOR(&p->runs, offset, offset);
	size_t done = 0;

	for (size_t i = first ? (size_t)(first - p->runs.items) : 0;
	     i < p->runs.len && p->runs.items[i].offset < offset + len; i++) {
		const struct run *run = &p->runs.items[i];
		const size_t start = subtract_capped(run->offset, offset);
		const size_t end = MIN(subtract_capped(run->offset + run->len, offset), len);
		if (start > done)
			fill_between_runs(p, offset + done, into + done, start - done);
		if (end > start && !batch_add_run(b, run, offset + start - run->offset,
						  into + start, end - start, e))
			return false;
		done = end;
	}
	if (done < len)
		fill_between_runs(p, offset + done, into + done, len - done);
	return true;
}

static bool read_extents(void *context, uint64_t at, uint8_t *into, size_t len, struct err *e)
{
	const struct plan *p = context;
	struct batch b = { p };
	const struct extent *x = VEC_FLOOR(&p->extents, stored_at, at);

	if (len > subtract_capped(extents_total(&p->extents), at))
		return err_set(e, ENODATA, "the core ends early");
	for (size_t done = 0; done < len; x++) {
		const uint64_t skip = at + done - x->stored_at;
		const size_t step = MIN(len - done, x->len - skip);
		if (!batch_add_range(&b, x->offset + skip, into + done, step, e))
			return false;
		done += step;
	}
	return batch_flush(&b, e);
}

static bool read_file(void *context, uint64_t offset, uint8_t *into, size_t len, struct err *e)
{
	struct batch b = { context };

	return batch_add_range(&b, offset, into, len, e) && batch_flush(&b, e);
}

struct reader plan_run_reader(struct plan *p)
{
	return (struct reader){ read_runs, p };
}

struct reader plan_extent_reader(struct plan *p)
{
	return (struct reader){ read_extents, p };
}

struct reader plan_file_reader(struct plan *p)
{
	return (struct reader){ read_file, p };
}
