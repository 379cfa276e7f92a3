#include "capture/memory/plan.h"

#include "base/sys/clock.h"

/* Bounds our memory, and keeps within what a tar entry can list. */
#define RUNS_MAX (TAR_EXTENTS_MAX / 4)
#define BRIDGE_MAX (1 * MIB)

struct planner {
	struct plan *plan;
	const struct segment *segment;
	bool is_anonymous;
	size_t first_run; /* of this segment */
	uint64_t bridge;  /* holes up to this size are read as well */
	uint64_t found_bytes, max_bytes, deadline;
};

void plan_release(struct plan *p)
{
	VEC_RELEASE(&p->runs);
	extents_release(&p->extents);
	*p = (struct plan){ 0 };
}

/* Merges `next` into `last` if they touch, or if the hole is no larger than `bridge`. */
static bool join(struct run *last, const struct run *next, uint64_t bridge)
{
	const uint64_t hole = next->offset - (last->offset + last->len);
	const bool is_exact = hole == 0 && last->method == next->method;
	if (next->address - last->address != next->offset - last->offset ||
	    !(is_exact || (next->may_bridge && bridge > 0 && hole <= bridge)))
		return false;
	last->len += hole + next->len;
	last->method = is_exact ? last->method : READ_LENIENT;
	return true;
}

static bool thin_out(struct planner *p, struct err *e)
{
	struct run *runs = p->plan->runs.items;
	while (p->plan->runs.len > RUNS_MAX / 2) {
		p->bridge = MAX(2 * p->bridge, PAGE_BYTES);
		if (p->bridge > BRIDGE_MAX)
			return err_set(e, E2BIG, "its pages are scattered over too many places");
		size_t last = 0;
		for (size_t i = 1; i < p->plan->runs.len; i++)
			if (!join(&runs[last], &runs[i], p->bridge))
				runs[++last] = runs[i];
		p->plan->runs.len = last + 1;
	}
	p->first_run = MIN(p->first_run, p->plan->runs.len);
	return true;
}

static bool add_run(void *context, uint64_t address, uint64_t len, enum read_method method,
		    struct err *e)
{
	struct planner *p = context;
	const struct run run = { .offset = p->segment->offset + (address - p->segment->address),
				 .address = address,
				 .len = len,
				 .method = method,
				 .may_bridge =
					 p->is_anonymous && p->plan->runs.len > p->first_run };
	p->found_bytes += len;
	if (p->found_bytes > p->max_bytes)
		return err_set(e, ERR_OVER_LIMIT, "it has more than %s of pages",
			       size_phrase(p->max_bytes).text);
	if (len == 0)
		return !deadline_passed(p->deadline) || err_set(e, ERR_DEADLINE, "time ran out");
	struct run *last = VEC_LAST(&p->plan->runs);
	if (last && address <= INT64_MAX && join(last, &run, p->bridge))
		return true;
	return VEC_PUSH(&p->plan->runs, e, run) && (p->plan->runs.len < RUNS_MAX || thin_out(p, e));
}

/* Adds the runs of a mapping whose content is only in the saved pages. */
static bool add_copied(struct planner *p, struct err *e)
{
	const struct saved_pages *pages = p->plan->copied;
	const uint64_t start = p->segment->address, end = start + p->segment->stored;
	const struct saved_range *range = VEC_FLOOR(&pages->ranges, address, start);
	p->is_anonymous = false;
	for (size_t i = range ? (size_t)(range - pages->ranges.items) : 0;
	     i < pages->ranges.len && pages->ranges.items[i].address < end; i++) {
		range = &pages->ranges.items[i];
		const uint64_t from = MAX(start, range->address),
			       to = MIN(end, range->address + range->len);
		if (from < to && !add_run(p, from, to - from, READ_LENIENT, e))
			return false;
	}
	return true;
}

static bool add_segment(struct planner *p, const struct segment *s, struct err *e)
{
	const struct live_memory *memory = p->plan->memory;
	p->segment = s;
	p->first_run = p->plan->runs.len;
	if (!memory)
		return add_copied(p, e);
	const struct mapping *m = mappings_find(memory->mappings, s->address);
	if (!m || m->start != s->address || s->stored > mapping_size(m))
		return err_set(e, ESTALE, "its memory map is not the one that the core describes");
	if (p->plan->copied && m->flags & (MAPPING_SHARED | MAPPING_NOT_INHERITED))
		return add_copied(p, e);
	p->is_anonymous = mapping_is_anonymous(m) && !(m->flags & MAPPING_HUGETLB);
	return live_memory_scan(memory, m, s->stored, (struct page_visitor){ add_run, p }, e);
}

static int by_offset(const void *a, const void *b)
{
	return compare_u64(((const struct run *)a)->offset, ((const struct run *)b)->offset);
}

bool plan_make(struct plan *p, uint64_t max_page_bytes, uint64_t deadline, struct err *e)
{
	struct planner planner = { .plan = p, .max_bytes = max_page_bytes, .deadline = deadline };
	VEC_EACH(s, &p->layout->loads)
		if (s->stored > 0 && !add_segment(&planner, s, e))
			return false;
	VEC_SORT(&p->runs, by_offset);

	uint64_t end = p->head.len;
	if (!extents_add(&p->extents, 0, p->head.len, e))
		return false;
	VEC_EACH(run, &p->runs) {
		if (run->offset < end)
			return err_set(e, ESTALE, "the segments of its core overlap");
		run->at = p->head.len + p->page_bytes;
		p->page_bytes += run->len;
		end = run->offset + run->len;
		if (!extents_add(&p->extents, run->offset, run->len, e))
			return false;
	}
	const struct buf *trailer = &p->layout->trailer;
	return trailer->len == 0 ||
	       extents_add(&p->extents, p->layout->trailer_at, trailer->len, e);
}

/* Reads from the start of the range, as far as one source goes. Returns how far, or 0. */
static size_t read_some(const struct plan *p, uint64_t at, uint8_t *into, size_t len, struct err *e)
{
	const uint64_t pages_end = p->head.len + p->page_bytes;
	struct span have = at < pages_end
				   ? span_from(p->head, at)
				   : span_from(buf_span(&p->layout->trailer), at - pages_end);
	const struct run *run = at < pages_end ? VEC_FLOOR(&p->runs, at, at) : NULL;
	if (run) {
		const uint64_t address = run->address + (at - run->at);
		len = MIN(len, run->len - (at - run->at));
		have = p->copied ? saved_pages_at(p->copied, address) : have;
		if (have.len == 0 && p->memory) {
			/* A run may go on into a mapping that was copied. */
			const struct mapping *m =
				p->copied ? mappings_find(p->memory->mappings, address) : NULL;
			len = m ? MIN(len, m->end - address) : len;
			return live_memory_read(p->memory, run->method, address, into, len, e) ? len
											       : 0;
		}
	}
	if (have.len == 0)
		return err_set(e, ENODATA, "the core ends early");
	memcpy(into, have.data, MIN(len, have.len));
	return MIN(len, have.len);
}

static bool read_stored(void *context, uint64_t at, uint8_t *into, size_t len, struct err *e)
{
	for (size_t done = 0, got = 0; done < len; done += got) {
		got = read_some(context, at + done, into + done, len - done, e);
		if (got == 0)
			return false;
	}
	return true;
}

struct reader plan_reader(struct plan *p)
{
	return (struct reader){ read_stored, p };
}
