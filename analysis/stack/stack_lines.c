#include "analysis/stack/stack_lines.h"

#include "analysis/stack/own_frames.h"
#include "base/data/index.h"

bool stack_is_folded(const struct frames *frames, enum folding folding)
{
	if (folding == FOLD_NOTHING || frames_have_language(frames))
		return folding != FOLD_NOTHING;
	return frames_have_cxx_or_rust_library(frames) && frames_have_own(frames);
}

struct folder {
	const struct frames *frames;
	bool is_folded, has_own, has_crashed;
};

static struct folder folder_of(const struct frames *frames, enum folding folding, bool has_crashed)
{
	const bool is_folded = stack_is_folded(frames, folding);

	return (struct folder){ frames, is_folded, is_folded && frames_have_own(frames),
				has_crashed };
}

/* A thread that runs only the standard library keeps its frames in that language. */
static bool folds(const struct folder *f, size_t n)
{
	const struct frame *frame = &f->frames->items[n];

	return f->is_folded && !frame_is_own(f->frames, n) &&
	       (f->has_own || frame->language == LANGUAGE_NATIVE) &&
	       !(f->has_crashed && (n == 0 || frame->interrupted));
}

void stack_add_key(struct buf *key, const struct frames *frames, enum folding folding)
{
	const bool skips_native = folding == FOLD_RUNTIME && frames_have_language(frames);

	for (size_t n = 0; n < frames->len; n++) {
		const struct frame *frame = &frames->items[n];
		if (frame->recursion.times.is_known)
			buf_add(key, INDEX_KEY(frame->recursion.times.value));
		if (frame->language != LANGUAGE_NATIVE) {
			frame_text(key, frame, FRAME_FULL);
		} else if (!skips_native || frame_is_own(frames, n)) {
			buf_add_byte(key, frame->pc.is_known);
			buf_add(key, INDEX_KEY(frame->pc.value));
		}
	}
}

/* `line` is NULL if memory has run out, which the arena has recorded. */
static void add_line(struct texts *lines, struct arena *arena, const char *line)
{
	if (line)
		LIST_PUSH(arena, lines, line);
}

static bool has_remark(const struct frame *frame)
{
	return frame->after_gap || frame->recursion.times.is_known;
}

static void add_remarks(struct texts *lines, struct arena *arena, const struct frame *frame)
{
	const uint64_t calls = number_or(frame->recursion.frames, 0);

	if (frame->after_gap)
		add_line(lines, arena, "    (frames are missing here)");
	if (frame->interrupted)
		add_line(lines, arena, "    (a signal handler was called)");
	if (frame->recursion.times.is_known)
		add_line(lines, arena,
			 arena_printf(arena, "    (the next %lu %s %lu times)", calls,
				      calls == 1 ? "call repeats" : "calls repeat",
				      number_or(frame->recursion.times, 0)));
}

static void add_frame_text(struct buf *line, const struct stack_view *view, size_t n)
{
	const struct frame *frame = &view->frames->items[n];

	buf_printf(line, "#%-2zu ", n);
	frame_text(line, frame, view->detail);
	buf_add_text(line, frame->inlined ? ", inlined" : frame->jit ? ", JIT" : "");
	buf_add_text(line, frame->guessed && frame->language == LANGUAGE_NATIVE ? ", guessed" : "");
	buf_add_text(line, frame->approximate && frame->line.is_known ? ", approximate" : "");
}

/* Returns where the run ends. It is named by the call into it, if that is of the standard library.
 */
static size_t add_run_text(struct buf *line, const struct folder *f, size_t first)
{
	const struct frame *frames = f->frames->items, *called = NULL;
	size_t end = first;

	do {
		if (frames[end].language != LANGUAGE_NATIVE ||
		    frame_is_of_cxx_or_rust_library(&frames[end]))
			called = &frames[end];
		end++;
	} while (end < f->frames->len && folds(f, end) && !has_remark(&frames[end]));
	/* An interpreter's native frames between two of the program's would only be noise. */
	if (!called && first > 0 && frames[first - 1].language != LANGUAGE_NATIVE)
		return end;
	buf_printf(line, "    (%zu %s of the runtime", end - first,
		   end - first == 1 ? "frame" : "frames");
	if (called && called->function && end < f->frames->len)
		buf_printf(line, ", in %s", called->function);
	buf_add_byte(line, ')');
	return end;
}

struct texts stack_lines(struct stack_view view, struct arena *arena)
{
	const struct folder folder = folder_of(view.frames, view.folding, view.has_crashed);
	const size_t count = view.frames->len;
	struct texts lines = { 0 };
	size_t n = view.first;

	for (size_t listed = 0; n < count && listed < view.limit;) {
		SCOPED(buf) line = { 0 };
		add_remarks(&lines, arena, &view.frames->items[n]);
		if (folds(&folder, n))
			n = add_run_text(&line, &folder, n);
		else
			add_frame_text(&line, &view, n++);
		add_line(&lines, arena, arena_text(arena, buf_span(&line)));
		listed += line.len > 0;
	}
	if (n < count)
		add_line(&lines, arena, arena_printf(arena, "    (%zu more)", count - n));
	else if (count == 0)
		add_line(&lines, arena, "    (no stack was taken)");
	else if (!view.is_complete)
		add_line(&lines, arena, "    (the stack goes on, but could not be followed)");
	return lines;
}
