#include "analysis/sandboxed/heap/heap.h"

#include "analysis/sandboxed/cxx/types.h"
#include "analysis/sandboxed/heap/glibc.h"

struct counter {
	const struct runtimes *runtimes;
	struct census census;
	struct counts vtables; /* each block's first word, if that points into a module */
};

static void counter_release(struct counter *c)
{
	VEC_RELEASE(&c->census.ranges);
	counts_release(&c->census.objects);
	counts_release(&c->vtables);
}

static void visit_block(void *context, uint64_t address, uint64_t size)
{
	struct counter *c = context;
	const uint64_t first = memory_u64(&(struct memory){ c->census.subject }, address);

	if (first % sizeof first == 0 && subject_module_at(c->census.subject, first))
		counts_add(&c->vtables, first, 1, size);
	VEC_EACH(r, &c->runtimes->open)
		if (r->reader->count_block)
			r->reader->count_block(r->state, &c->census, address, size);
}

/* Before a whole object's vtable lie a zero and its type_info, which has a vtable of the C++
 * library's. */
static void name_class(const void *context, uint64_t vtable, struct buf *out)
{
	struct memory m = { ((const struct census *)context)->subject };
	const uint64_t type = memory_u64(&m, vtable - sizeof vtable);
	const uint64_t type_of_type = memory_u64(&m, memory_u64(&m, type) - sizeof vtable);

	if (memory_u64(&m, vtable - 2 * sizeof vtable) == 0 && !m.failed &&
	    span_starts(cxx_type_name(m.subject, type_of_type), "N10__cxxabiv1"))
		cxx_type_add_name(out, cxx_type_name(m.subject, type));
}

bool heap_answer(const struct runtimes *all, struct cursor question, struct buf *answer)
{
	SCOPED(counter) c = { all, { all->subject, .answer = answer } };

	while (question.rest.len > 0) {
		struct filled_range range = { cursor_le(&question, 8) };
		range.end = cursor_le(&question, 8);
		range.mapping_end = cursor_le(&question, 8);
		if (question.overrun || !VEC_PUSH(&c.census.ranges, ERR_IGNORED, range))
			return false;
	}
	VEC_EACH(r, &all->open)
		if (r->reader->count_heap && !r->reader->count_block)
			r->reader->count_heap(r->state, &c.census);
	glibc_count_blocks(&c.census, (struct block_visitor){ visit_block, &c });
	VEC_EACH(r, &all->open)
		if (r->reader->count_heap && r->reader->count_block)
			r->reader->count_heap(r->state, &c.census);
	census_add_table(&c.census, HEAP_CXX, &c.vtables, 0, name_class, &c.census);
	return true;
}
