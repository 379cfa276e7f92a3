#include "analysis/summary/stacks.h"

#include "analysis/stack/own_frames.h"
#include "analysis/stack/task_groups.h"
#include "analysis/time/shares.h"

enum {
	FRAMES_SHOWN = 8,
	RUNTIME_FRAMES_SHOWN = 2, /* of those, above the program's own */
	GROUPS_SHOWN = 5,
	CALLERS_SHOWN = 3,
	MESSAGE_LINES_SHOWN = 4,
};

void summary_add_runtime(struct summary *s, const struct evidence *ev)
{
	const struct runtime_info *runtime = &ev->runtime;
	SCOPED(buf) text = { 0 };

	if (!runtime->name)
		return;
	buf_printf(&text, "%s %s", runtime->name,
		   text_or(runtime->version, "of an unknown version"));
	if (ev->tasks.len > 0)
		buf_printf(&text, ", %lu goroutines", tasks_count(ev));
	if (runtime->gil_holder_tid.is_known)
		buf_printf(&text, "; thread %lu holds the GIL", runtime->gil_holder_tid.value);
	if (runtime->heap_used_bytes.is_known)
		buf_printf(&text, "; heap %s of %s, %lu%% of the interval in GC pauses",
			   size_phrase(runtime->heap_used_bytes.value).text,
			   size_phrase(runtime->heap_max_bytes.value).text,
			   number_percent(ev->interval.gc_ns, ev->interval.duration_ns));
	summary_begin(s, SECTION_RUNTIME, "Runtime");
	summary_add(s, "%s", buf_text(&text));
}

void summary_add_message(struct summary *s, const struct evidence *ev)
{
	const struct exception *x = &ev->exception;
	struct span rest = span_trim(span_of(x->message));

	summary_begin(s, SECTION_MESSAGE, "Message");
	if (!x->message && x->has_message)
		summary_add(s, "in the memory part, for its readers");
	for (size_t n = 0; rest.len > 0 && n < MESSAGE_LINES_SHOWN; n++) {
		const struct span line = span_cut(&rest, '\n');
		summary_add(s, "%.*s", SPAN_ARG(line));
	}
	if (x->message)
		summary_add(s, "(%sfrom the memory part, so it may hold private data%s)",
			    rest.len > 0 ? "the rest is in 'show --json --data'; " : "",
			    x->message_heuristic ? "; found by a heuristic" : "");
}

static void add_crashed_stack(struct summary *s, const struct evidence *ev)
{
	const struct frames *frames = crash_frames(ev);
	const bool is_printed = ev->exception.from_stderr;
	const size_t first = stack_is_folded(frames, FOLD_RUNTIME)
				     ? crash_first_own(ev)
				     : subtract_capped(crash_first_own(ev), RUNTIME_FRAMES_SHOWN);
	const struct texts lines = stack_lines(
		(struct stack_view){ frames,
				     is_printed || ev->threads.items[0].stack_complete.value,
				     !is_printed, FOLD_RUNTIME, FRAME_BRIEF, first, FRAMES_SHOWN },
		&s->arena);

	summary_begin(s, SECTION_THREADS, "Stack");
	if (is_printed && frames->len == 0)
		return;
	VEC_EACH(line, &lines)
		summary_add(s, "%s", *line);
	if (is_printed)
		summary_add(s, "(as it printed them to standard error)");
}

/* Ends a row with ": inner (file:line) < caller < its caller". */
static void add_row_with_callers(struct summary *s, struct buf *text, const struct frames *frames)
{
	const size_t first = frames_first_own(frames);
	const bool has_language = frames_have_language(frames), has_own = frames_have_own(frames);

	for (size_t i = first, shown = 0; i < frames->len && shown < CALLERS_SHOWN; i++) {
		const struct frame *frame = &frames->items[i];
		if (i > first && !has_language && frame_is_runtime(frame))
			break;
		if (i > first && has_language &&
		    (has_own ? !frame_is_own(frames, i) : frame->language == LANGUAGE_NATIVE))
			continue;
		buf_add_text(text, i == first ? ": " : " < ");
		frame_text(text, frame, i == first ? FRAME_BRIEF : FRAME_NAME);
		shown++;
	}
	summary_add(s, "%s", buf_text(text));
}

static void add_tasks(struct summary *s, const struct evidence *ev)
{
	const struct task_groups groups = tasks_grouped(ev, &s->arena);
	size_t n = 0;

	summary_begin(s, SECTION_THREADS, "Tasks");
	for (; n < MIN(GROUPS_SHOWN, groups.len) && (n == 0 || groups.items[n].has_own); n++) {
		SCOPED(buf) text = { 0 };
		task_group_text(&text, &groups.items[n]);
		add_row_with_callers(s, &text, &groups.items[n].named[0]->frames);
	}
	if (n < groups.len)
		summary_add(s, "and %zu more stacks", groups.len - n);
}

/* A runtime's own threads are left out, as long as there is something else to show. */
static bool is_worth_showing(const struct evidence *ev, const struct thread_group *group, size_t n)
{
	return !ev->runtime.name || (n == 0 && ev->tasks.len == 0) ||
	       frames_have_own(&group->named[0]->frames);
}

void summary_add_stacks(struct summary *s, const struct evidence *ev)
{
	const struct thread_groups groups = threads_grouped(ev, FOLD_RUNTIME, &s->arena);
	const bool has_crashed = evidence_has_death(ev) && groups.len > 0;
	const size_t first = has_crashed ? 1 : 0;
	size_t n = first;

	if (has_crashed)
		add_crashed_stack(s, ev);
	add_tasks(s, ev);
	summary_begin(s, SECTION_THREADS, has_crashed ? "Others" : "Threads");
	for (;
	     n < MIN(first + GROUPS_SHOWN, groups.len) && is_worth_showing(ev, &groups.items[n], n);
	     n++) {
		SCOPED(buf) text = { 0 };
		group_text(&text, &groups.items[n]);
		add_row_with_callers(s, &text, &groups.items[n].named[0]->frames);
	}
	if (n < groups.len && is_worth_showing(ev, &groups.items[n], n))
		summary_add(s, "and %zu more stacks", groups.len - n);
	else if (n < groups.len)
		summary_add(s, "%s%zu stacks of the runtime's own", n > first ? "and " : "",
			    groups.len - n);
}
