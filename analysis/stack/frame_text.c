#include "analysis/stack/frame_text.h"

#include "base/sys/io.h"

struct phrase address_phrase(struct address address, const char *fallback)
{
	return address.is_known ? phrase_format("0x%lx", address.value)
				: phrase_format("%s", fallback);
}

static void add_module_offset(struct buf *out, const struct frame *frame)
{
	buf_printf(out, "%s+%s", path_name(frame->module), address_phrase(frame->offset, "?").text);
}

void frame_text(struct buf *out, const struct frame *frame, enum frame_detail detail)
{
	if (frame->function)
		buf_add_text(out, frame->function);
	else if (frame->module)
		add_module_offset(out, frame);
	else
		buf_add_text(out, address_phrase(frame->pc, "(an address outside any code)").text);
	if (detail != FRAME_NAME && frame->file)
		buf_printf(out, " (%s:%lu)",
			   detail == FRAME_FULL ? frame->file : path_name(frame->file),
			   number_or(frame->line, 0));
	if (detail == FRAME_FULL && frame->function && frame->module && !frame->inlined) {
		buf_add_text(out, " in ");
		add_module_offset(out, frame);
	}
}

void thread_text(struct buf *out, uint64_t tid, const char *name)
{
	buf_printf(out, "%lu", tid);
	if (name)
		buf_printf(out, " \"%s\"", name);
}

/* `line` is NULL if memory has run out, which the arena has recorded. */
static void add_line(struct texts *lines, struct arena *arena, const char *line)
{
	if (line)
		LIST_PUSH(arena, lines, line);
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

struct texts stack_lines(const struct thread *thread, struct stack_view view, struct arena *arena)
{
	const size_t count = thread->frames.len;
	const size_t end = view.first + MIN(view.limit, subtract_capped(count, view.first));
	struct texts lines = { 0 };

	for (size_t i = view.first; i < end; i++) {
		const struct frame *frame = &thread->frames.items[i];
		SCOPED(buf) line = { 0 };
		buf_printf(&line, "#%-2zu ", i);
		frame_text(&line, frame, view.detail);
		buf_add_text(&line, frame->inlined ? ", inlined" : frame->jit ? ", JIT" : "");
		buf_add_text(&line, frame->guessed ? ", guessed" : "");
		add_remarks(&lines, arena, frame);
		add_line(&lines, arena, arena_string(arena, buf_span(&line)));
	}
	if (end < count)
		add_line(&lines, arena, arena_printf(arena, "    (%zu more)", count - end));
	else if (count == 0)
		add_line(&lines, arena, "    (no stack was taken)");
	else if (!thread->stack_complete.value)
		add_line(&lines, arena, "    (the stack goes on, but could not be followed)");
	return lines;
}
