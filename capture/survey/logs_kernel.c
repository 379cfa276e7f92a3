#include <fcntl.h>
#include <unistd.h>

#include "base/data/units.h"
#include "capture/survey/logs.h"

enum { RECORD_MAX = 8192, RECORDS_MAX = 1 << 18, LINES_KEPT = 64, FACILITY_SHIFT = 3 };

/* Each of its ids, to the name that the kernel would print with it. */
static json_t *index_names(const json_t *evidence)
{
	json_t *names = json_object();

	JSON_EACH(thread, json_at(evidence, "threads"))
		json_put_from_as(names, path_format("%lu", json_count_or(thread, "tid", 0)).text,
				 thread, "name");
	return names;
}

/* The forms are "NAME[ID]", "task NAME:ID ", "task=NAME,pid=ID," and "process ID (NAME)". */
static bool is_about(struct span text, const json_t *names)
{
	for (size_t at = 0, len = 0; at < text.len; at += MAX(len, 1)) {
		for (len = 0; span_only(span_slice(text, at + len, 1), "0123456789");)
			len++;
		const char *name =
			len > 0 && len < 8
				? json_text(names, path_format("%.*s", (int)len,
							       (const char *)text.data + at)
							   .text)
				: NULL;
		const struct span before = span_slice(text, 0, at),
				  after = span_from(text, at + len);
		if (name && (span_ends(before, path_format("%s[", name).text) ||
			     span_ends(before, path_format("task %s:", name).text) ||
			     span_ends(before, path_format("task=%s,pid=", name).text) ||
			     (span_ends(before, "process ") &&
			      span_starts(after, path_format(" (%s)", name).text))))
			return true;
	}
	return false;
}

/* Only these are known to print no register. */
static bool suits_triage(struct span text)
{
	return span_starts(text, "INFO: task ") || span_starts(text, "oom-kill:") ||
	       span_starts(text, "Memory cgroup out of memory: ") ||
	       span_starts(text, "Out of memory: ");
}

void logs_attach_kernel(struct evidence *ev)
{
	const uint64_t age = subtract_capped(json_count_or(ev->json, "time/boottime_ns", 0),
					     json_count_or(ev->json, "process/start_ticks", 0) *
						     (SECOND / (uint64_t)sysconf(_SC_CLK_TCK)));
	const uint64_t now = json_count_or(ev->json, "time/monotonic_ns", 0);
	/* The log has a clock of its own, which starts a little later than ours, and drifts. */
	const uint64_t started = subtract_capped(now, age + 10 * SECOND + now / 1000);
	json_auto_t *names = index_names(ev->json);
	SCOPED_FD int kmsg = 0;
	SCOPED(buf) lines = { 0 };
	char record[RECORD_MAX];

	if (json_object_size(names) == 0 ||
	    !io_open(AT_FDCWD, "/dev/kmsg", O_RDONLY | O_NONBLOCK, &kmsg, ERR_IGNORED))
		return;
	for (size_t n = 0; n < RECORDS_MAX && lines.len < LOG_TAIL_MAX; n++) {
		const ssize_t len = read(kmsg, record, sizeof record);
		if (len <= 0 && (len == 0 || errno != EPIPE)) /* EPIPE: the ring has overtaken us */
			break;
		struct span rest = SPAN(record, (size_t)MAX(len, 0));
		struct span fields = span_cut(&rest, ';');
		const struct span text = span_cut(&rest, '\n');
		uint64_t priority = 0, us = 0;
		const bool is_kernels = span_to_u64(span_cut(&fields, ','), 10, &priority) &&
					priority >> FACILITY_SHIFT == 0;
		span_cut(&fields, ',');
		if (!is_kernels || !span_to_u64(span_cut(&fields, ','), 10, &us) ||
		    us * 1000 < started || !is_about(text, names))
			continue;
		buf_printf(&lines, "[%lu.%06lu] %.*s\n", us / 1000000, us % 1000000,
			   SPAN_ARG(text));
		if (suits_triage(text) &&
		    json_array_size(json_at(ev->json, "kernel_log")) < LINES_KEPT) {
			json_t *entry = json_append_object(json_list(ev->json, "kernel_log"));
			json_put_count(entry, "log_time_us", us);
			json_put_span(entry, "text", text);
		}
	}
	logs_add(ev, "kernel", "the kernel's log", buf_span(&lines));
}
