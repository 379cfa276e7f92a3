#include "analysis/stack/symbols.h"

#include "analysis/examiner/lines.h"
#include "analysis/stack/own_frames.h"
#include "base/data/index.h"
#include "base/sys/clock.h"

#define LINES_TIMEOUT (60 * SECOND)
enum { MODULES_READ_MAX = 256 };

/* The distinct instructions that the frames name in one module. */
struct module_lookups {
	struct index by_offset;
	VEC(struct line_lookup) lookups;
};

struct lookups {
	struct index by_start;
	VEC(struct module_lookups) modules;
};

static void lookups_release(struct lookups *all)
{
	VEC_EACH(m, &all->modules) {
		index_release(&m->by_offset);
		VEC_RELEASE(&m->lookups);
	}
	VEC_RELEASE(&all->modules);
	index_release(&all->by_start);
}

/* The frame's lookup, which is added if it is new. NULL unless it is native, and in a module. */
static struct line_lookup *lookup_for(struct lookups *all, const struct frame *frame)
{
	const uint64_t start = frame->pc.value - frame->offset.value;
	/* A return address is one past its call, which may be the last instruction of a line. */
	const uint64_t offset = subtract_capped(frame->offset.value, !frame->exact);
	struct module_lookups *m =
		frame->pc.is_known && frame->offset.is_known && frame->language == LANGUAGE_NATIVE
			? INDEX_ENTRY(&all->by_start, &all->modules, INDEX_KEY(start))
			: NULL;
	struct line_lookup *lookup =
		m ? INDEX_ENTRY(&m->by_offset, &m->lookups, INDEX_KEY(offset)) : NULL;

	if (lookup)
		lookup->offset = offset;
	return lookup;
}

static bool has_any_line(const struct module_lookups *m)
{
	VEC_EACH(lookup, &m->lookups)
		VEC_EACH(place, &lookup->places)
			if (place->file)
				return true;
	return false;
}

/* NULL if no frame is in the module. */
static struct module_lookups *lookups_in(const struct lookups *all, uint64_t start)
{
	size_t place = 0;

	return index_find(&all->by_start, INDEX_KEY(start), &place) && place < all->modules.len
		       ? &all->modules.items[place]
		       : NULL;
}

/* `q` has all but the module, its lookups and its time. */
static void resolve(struct lookups *all, struct examiner *x, struct line_question q,
		    uint64_t deadline, struct arena *arena)
{
	size_t modules_read = 0;

	for (q.module = 0; q.module < q.process->modules.len && !deadline_passed(deadline);
	     q.module++) {
		const struct module_lookups *m =
			lookups_in(all, q.process->modules.items[q.module].start);
		if (!m || modules_read++ >= MODULES_READ_MAX)
			continue;
		q.time_ns = MIN(LINES_TIMEOUT, subtract_capped(deadline, clock_now()));
		q.lookups = m->lookups.items;
		q.count = m->lookups.len;
		ignore_result(examiner_find_lines(x, &q, arena, ERR_IGNORED));
	}
}

/* The frame for the `n`th of the functions at the pc of `native`. */
static struct frame frame_at_place(struct frame native, const struct line_lookup *lookup, size_t n)
{
	const struct source_place *place = &lookup->places.items[n];
	struct frame frame = native;

	if (n + 1 < lookup->places.len) {
		frame.inlined = true;
		frame.function = NULL;
	}
	/* What marks the start of a frame belongs to the first of those that it turns into. */
	if (n > 0) {
		frame.interrupted = frame.after_gap = frame.guessed = false;
		frame.recursion = (struct recursion){ 0 };
	}
	/* A symbol has its namespaces, where DWARF may have only the bare name. */
	if (place->function && !span_has(span_of(frame.function), "::"))
		frame.function = place->function;
	if (place->file) {
		frame.file = place->file;
		frame.line = number_of(place->line);
	}
	return frame;
}

static struct frames expand(const struct frames *frames, struct lookups *all, struct arena *arena)
{
	struct frames expanded = { .is_known = frames->is_known };

	VEC_EACH(frame, frames) {
		const struct line_lookup *lookup = lookup_for(all, frame);
		struct frame native = *frame;
		native.code_hash = lookup ? lookup->code_hash : 0;
		if (!lookup || lookup->places.len == 0)
			LIST_PUSH(arena, &expanded, native);
		for (size_t n = 0; lookup && n < lookup->places.len; n++)
			LIST_PUSH(arena, &expanded, frame_at_place(native, lookup, n));
	}
	return expanded;
}

void symbols_add(struct evidence *ev, struct examiner *x, const struct examined_process *process)
{
	SCOPED(lookups) all = { 0 };
	struct frames *frames = NULL;

	for (size_t n = 0; (frames = evidence_stack(ev, n)); n++)
		VEC_EACH(frame, frames)
			lookup_for(&all, frame);
	resolve(&all, x, (struct line_question){ process }, UNLIMITED, &ev->arena);
	VEC_EACH(module, &ev->modules) {
		const struct module_lookups *m = lookups_in(&all, module->start.value);
		if (m)
			module->has_debug_info = flag_of(has_any_line(m));
	}
	for (size_t n = 0; (frames = evidence_stack(ev, n)); n++)
		*frames = expand(frames, &all, &ev->arena);
}

struct frames symbols_of_stack(struct evidence *ev, const struct frames *stack, struct examiner *x,
			       const struct examined_process *process, uint64_t time_ns)
{
	SCOPED(lookups) all = { 0 };

	VEC_EACH(frame, stack)
		if (!frame_is_runtime(frame))
			lookup_for(&all, frame);
	resolve(&all, x, (struct line_question){ process, .wants_hashes = true },
		deadline_in(time_ns), &ev->arena);
	return expand(stack, &all, &ev->arena);
}
