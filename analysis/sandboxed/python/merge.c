#include "analysis/sandboxed/python/merge.h"

struct merging {
	const struct walk *walk;
	size_t next; /* the first of the walk's frames that is not yet copied */
	VEC(struct walked_frame) merged;
	bool has_failed;
};

static void merging_release(struct merging *m)
{
	VEC_RELEASE(&m->merged);
}

static void add(struct merging *m, struct walked_frame frame)
{
	m->has_failed = !VEC_PUSH(&m->merged, ERR_IGNORED, frame) || m->has_failed;
}

static void copy_up_to(struct merging *m, size_t end)
{
	for (; m->next < end; m->next++)
		add(m, m->walk->frames.items[m->next]);
}

static bool is_interpreter_call(const struct walk *w, size_t n)
{
	const struct walked_frame *f = &w->frames.items[n];
	const uint64_t instruction = f->pc - !(f->flags & FRAME_EXACT);

	return f->place == NO_PLACE &&
	       span_starts(buf_span(&subject_function_at(w->step.subject, instruction)->name),
			   "_PyEval_EvalFrameDefault");
}

/* These give a frame's index, from `first` on; or the number of frames. */

static size_t find_by_name(const struct walk *w, size_t first)
{
	while (first < w->frames.len && !is_interpreter_call(w, first))
		first++;
	return first;
}

static size_t find_by_address(const struct walk *w, size_t first, uint64_t address)
{
	for (size_t n = first; n + 1 < w->frames.len; n++) {
		const struct walked_frame *f = &w->frames.items[n];
		if (f[0].sp <= address && address < f[1].sp &&
		    !(f[1].flags & (FRAME_INTERRUPTED | FRAME_AFTER_GAP)))
			return n;
	}
	return w->frames.len;
}

/*
 * Up to 3.10 the calls are matched by their number. The innermost may not have linked its frame
 * yet, or may have unlinked it. Returns by how many the native calls outnumber the frames.
 */
static int64_t count_surplus_calls(const struct walk *w, const struct python_frames *python)
{
	int64_t surplus = -(int64_t)python->list.len;

	if (!w->is_whole || !python->is_whole || python->list.items[0].native_stack != 0 ||
	    !python->list.items[0].ends_group)
		return 0;
	for (size_t n = 0; n < w->frames.len; n++)
		surplus += is_interpreter_call(w, n);
	return surplus;
}

/* `native` is the index of the call that runs the frames, if there is one. */
static void add_group(struct merging *m, const struct python_frame *frames, size_t len,
		      size_t native)
{
	const bool has_native = native < m->walk->frames.len;
	struct walked_frame frame = has_native ? m->walk->frames.items[native]
					       : (struct walked_frame){ .flags = FRAME_EXACT };

	copy_up_to(m, has_native ? native : m->next);
	for (size_t n = 0; n < len; n++) {
		if (frames[n].place == NO_PLACE)
			continue;
		frame.place = frames[n].place;
		add(m, frame);
		/* What marks the start of a frame belongs to the first of those that it turns into.
		 */
		frame.flags &= FRAME_EXACT;
	}
	frame.place = NO_PLACE;
	if (has_native) {
		add(m, frame);
		m->next++;
	}
}

/* The frames in which the interpreter waits or works come before any Python frame. */
static size_t first_standard_caller(const struct walk *w)
{
	const size_t named = find_by_name(w, 0);

	return named < w->frames.len || !w->is_whole ? named : 0;
}

void python_merge_frames(struct walk *w, const struct python_frames *python)
{
	SCOPED(merging) m = { w };

	if (python->list.len == 0)
		return;
	int64_t surplus = count_surplus_calls(w, python);
	copy_up_to(&m, first_standard_caller(w));
	for (; surplus > 0; surplus--)
		copy_up_to(&m, find_by_name(w, m.next) + 1);
	for (size_t start = 0, end = 1; end <= python->list.len; end++) {
		const struct python_frame *last = &python->list.items[end - 1];
		if (end < python->list.len && (!last->ends_group || surplus++ < 0))
			continue;
		add_group(&m, python->list.items + start, end - start,
			  last->ends_group && last->native_stack != 0
				  ? find_by_address(w, m.next, last->native_stack)
				  : find_by_name(w, m.next));
		start = end;
	}
	copy_up_to(&m, w->frames.len);
	if (m.has_failed)
		return;
	VEC_RELEASE(&w->frames);
	w->frames.items = TAKE(m.merged.items);
	w->frames.len = m.merged.len;
	w->frames.capacity = m.merged.capacity;
}
