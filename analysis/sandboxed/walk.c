#include "analysis/sandboxed/walk.h"

enum { DEPTH_MAX_FIRST = 1 << 19, DEPTH_MAX = 1 << 14 };
enum { CYCLE_LEN_MAX = 32, CYCLE_COUNT_MIN = 5 };

void walk_release(struct walk *w)
{
	VEC_RELEASE(&w->frames);
	buf_release(&w->name);
}

size_t walk_depth_max(const struct walk *w)
{
	return w->source == STACK_OF_FIRST_THREAD ? DEPTH_MAX_FIRST : DEPTH_MAX;
}

bool walk_add(struct walk *w, uint32_t place, uint8_t flags)
{
	const struct step *s = &w->step;

	flags |= TAKE(w->next_flags) | (s->is_exact ? FRAME_EXACT : 0);
	return w->frames.len < walk_depth_max(w) &&
	       VEC_PUSH(&w->frames, ERR_IGNORED,
			(struct walked_frame){ step_pc(s), step_sp(s), place, flags });
}

/* So many frames, which occur so many times in a row. */
struct cycle {
	size_t len, count;
};

static bool are_alike(const struct walked_frame *a, const struct walked_frame *b)
{
	return a->pc == b->pc && a->place == b->place;
}

/* The recursion that starts at frame `at`; all zeros if none does. */
static struct cycle find_cycle(const struct walk *w, size_t at)
{
	const struct walked_frame *frames = w->frames.items + at;
	const size_t left = w->frames.len - at;

	for (size_t len = 1; len <= MIN(CYCLE_LEN_MAX, left); len++) {
		size_t same = 0;
		while (len + same < left && are_alike(&frames[same], &frames[len + same]))
			same++;
		if (same / len + 1 >= CYCLE_COUNT_MIN && !(frames[len - 1].flags & FRAME_INLINED))
			return (struct cycle){ len, same / len + 1 };
	}
	return (struct cycle){ 0 };
}

void walk_format_frame(struct subject *s, const struct walked_frame *frame, struct buf *out)
{
	const uint64_t instruction = frame->pc - !(frame->flags & FRAME_EXACT);
	struct place place = places_get(&s->places, frame->place);

	if (frame->place == NO_PLACE) {
		const struct subject_module *m = subject_module_at(s, instruction);
		place.function = buf_span(&subject_function_at(s, instruction)->name);
		place.is_standard = m && m->is_standard;
	}
	buf_add_le(out, frame->pc, 8);
	buf_add_byte(out, frame->flags | (place.is_standard ? FRAME_STANDARD : 0));
	buf_add_byte(out, (uint8_t)place.language);
	message_add_text(out, place.function);
	message_add_text(out, place.file);
	buf_add_le(out, place.line, 4);
}

/* An inlined call is not counted, since those of native code are found only later. */
static size_t count_calls(const struct walked_frame *frames, size_t len)
{
	size_t calls = 0;

	for (size_t i = 0; i < len; i++)
		calls += !(frames[i].flags & FRAME_INLINED);
	return calls;
}

bool walk_format_frames(const struct walk *w, struct buf *out)
{
	size_t at = 0;

	for (size_t count = 0; at < w->frames.len && count + CYCLE_LEN_MAX <= STACK_FRAMES_MAX;) {
		const struct walked_frame *frames = &w->frames.items[at];
		const struct cycle cycle = find_cycle(w, at);
		for (size_t i = 0; i < MAX(cycle.len, 1); i++, count++) {
			buf_add_le(out, i == 0 ? count_calls(frames, cycle.len) : 0, 4);
			buf_add_le(out, i == 0 ? cycle.count : 0, 4);
			walk_format_frame(w->step.subject, &frames[i], out);
		}
		at += MAX(cycle.len * cycle.count, 1);
	}
	return at == w->frames.len && !out->failed;
}

void runtime_wait_format(const struct runtime_wait *wait, struct buf *out)
{
	buf_add_byte(out, (uint8_t)wait->kind);
	buf_add_le(out, wait->lock, 8);
	buf_add_le(out, wait->holder_tid, 4);
	message_add_text(out, span_string(SPAN_OF_ARRAY(wait->type)));
}
