#include "analysis/stack/frame_text.h"

#include "base/sys/io.h"

void frame_text(struct buf *out, const json_t *frame, enum frame_detail detail)
{
	const char *function = json_text(frame, "function");
	const char *module = json_text(frame, "module");
	const char *file = detail == FRAME_NAME ? NULL : json_text(frame, "file");

	if (function)
		buf_add_text(out, function);
	else if (module)
		buf_printf(out, "%s+%s", path_name(module), json_text_or(frame, "offset", "?"));
	else
		buf_add_text(out, json_text_or(frame, "pc", "(an address outside any code)"));
	if (file)
		buf_printf(out, " (%s:%lu)", detail == FRAME_FULL ? file : path_name(file),
			   json_count_or(frame, "line", 0));
	if (detail == FRAME_FULL && function && module && !json_at(frame, "inlined"))
		buf_printf(out, " in %s+%s", path_name(module), json_text_or(frame, "offset", "?"));
}

void thread_text(struct buf *out, const json_t *thread)
{
	buf_printf(out, "%lu", json_count_or(thread, "tid", 0));
	if (json_text(thread, "name"))
		buf_printf(out, " \"%s\"", json_text(thread, "name"));
}

static void end_line(struct buf *out)
{
	buf_add_byte(out, 0);
}

static void add_markers(struct buf *out, const json_t *frame)
{
	if (json_at(frame, "after_gap"))
		buf_printf(out, "    (frames are missing here)%c", 0);
	if (json_at(frame, "interrupted"))
		buf_printf(out, "    (a signal handler was called)%c", 0);
	if (json_at(frame, "recursion"))
		buf_printf(out, "    (the next %lu %s %lu times)%c",
			   json_count_or(frame, "recursion/frames", 0),
			   json_count_or(frame, "recursion/frames", 0) == 1 ? "call repeats"
									    : "calls repeat",
			   json_count_or(frame, "recursion/times", 0), 0);
}

void stack_lines(struct buf *out, const json_t *thread, size_t first, size_t limit,
		 enum frame_detail detail)
{
	const json_t *frames = json_at(thread, "frames");
	const size_t count = json_array_size(frames);
	const size_t end = first + MIN(limit, subtract_capped(count, first));

	for (size_t i = first; i < end; i++) {
		const json_t *frame = json_array_get(frames, i);
		add_markers(out, frame);
		buf_printf(out, "#%-2zu ", i);
		frame_text(out, frame, detail);
		buf_add_text(out, json_at(frame, "inlined") ? ", inlined"
				  : json_at(frame, "jit")   ? ", JIT"
							    : "");
		end_line(out);
	}
	if (end < count)
		buf_printf(out, "    (%zu more)%c", count - end, 0);
	else if (count == 0)
		buf_printf(out, "    (no stack was taken)%c", 0);
	else if (!json_is_true(json_at(thread, "stack_complete")))
		buf_printf(out, "    (the stack goes on, but could not be followed)%c", 0);
}

json_t *threads_grouped(const json_t *evidence)
{
	json_auto_t *by_stack = json_object();
	json_t *groups = json_array();

	JSON_EACH(thread, json_at(evidence, "threads")) {
		SCOPED(buf) key = { 0 };
		/* The one that crashed stands alone. */
		buf_add_text(&key, json_at(evidence, "signal") && json_array_size(groups) == 0
					   ? "!"
					   : "");
		JSON_EACH(frame, json_at(thread, "frames"))
			buf_printf(&key, "%s ", json_text_or(frame, "pc", "?"));
		json_t *group = json_list(by_stack, buf_text(&key));
		if (json_array_size(group) == 0)
			json_array_append(groups, group);
		json_array_append(group, thread);
	}
	return groups;
}

void group_text(struct buf *out, const json_t *group)
{
	enum { NAMED_MAX = 3 };
	const size_t count = json_array_size(group);
	const json_t *first = json_array_get(group, 0);

	if (count == 1)
		buf_add_text(out, "thread ");
	else
		buf_printf(out, "%zu threads: ", count);
	for (size_t i = 0; i < MIN(count, NAMED_MAX); i++) {
		buf_add_text(out, i > 0 ? ", " : "");
		thread_text(out, json_array_get(group, i));
	}
	buf_add_text(out, count > NAMED_MAX ? ", ..." : "");
	if (json_text_is(first, "state", "D"))
		buf_printf(out, ", blocked in %s", json_text_or(first, "wchan", "the kernel"));
	else if (json_text(first, "syscall"))
		buf_printf(out, ", in %s", json_text(first, "syscall"));
	if (json_at(first, "waits_for/holder_tid"))
		buf_printf(out, ", waiting for thread %lu (%s)",
			   json_count_or(first, "waits_for/holder_tid", 0),
			   json_text_or(first, "waits_for/kind", "?"));
}

uint64_t percent_of(uint64_t part, uint64_t whole)
{
	return whole == 0      ? 0
	       : part >= whole ? 100
			       : (uint64_t)((double)part * 100 / (double)whole + 0.5);
}

bool host_idle_percent(const json_t *evidence, uint64_t *out)
{
	json_t *times = json_at(evidence, "interval/host_cpu_time");
	const char *key = NULL;
	json_t *value = NULL;
	uint64_t total = 0;

	json_object_foreach(times, key, value)
		total += json_count_or(times, key, 0);
	*out = percent_of(json_count_or(times, "idle_ns", 0) + json_count_or(times, "iowait_ns", 0),
			  total);
	return total > 0;
}
