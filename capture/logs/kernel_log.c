#include "capture/logs/kernel_log.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/data/units.h"
#include "base/sys/clock.h"
#include "capture/logs/logs.h"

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

/* Adds the kernel's own lines from about `since` on, each after its time in microseconds. */
static void read_log(uint64_t since, struct buf *out)
{
	SCOPED_FD int kmsg = 0;
	char record[RECORD_MAX];

	/* The log has a clock of its own, which starts a little later than ours, and drifts. */
	since = subtract_capped(since, 10 * SECOND + since / 1000);
	if (!io_open(AT_FDCWD, "/dev/kmsg", O_RDONLY | O_NONBLOCK, &kmsg, ERR_IGNORED))
		return;
	for (size_t n = 0; n < RECORDS_MAX; n++) {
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
		if (is_kernels && span_to_u64(span_cut(&fields, ','), 10, &us) &&
		    us * 1000 >= since)
			buf_printf(out, "%lu %.*s\n", us, SPAN_ARG(text));
	}
}

/* Keeps the lines that are about those names, or all if there are none. */
static void attach(struct untyped_evidence *ev, struct span log, const json_t *names)
{
	SCOPED(buf) lines = { 0 };
	uint64_t us = 0;

	while (log.len > 0 && lines.len < LOG_TAIL_MAX) {
		struct span text = span_cut(&log, '\n');
		if (!span_to_u64(span_cut(&text, ' '), 10, &us) ||
		    (names && !is_about(text, names)))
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

void kernel_log_attach(struct untyped_evidence *ev)
{
	const uint64_t started = json_count_or(ev->json, "process/start_ticks", 0) *
				 (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
	const uint64_t age =
		subtract_capped(json_count_or(ev->json, "time/boottime_ns", 0), started);
	json_auto_t *names = index_names(ev->json);
	SCOPED(buf) log = { 0 };

	if (json_object_size(names) == 0)
		return;
	read_log(subtract_capped(json_count_or(ev->json, "time/monotonic_ns", 0), age), &log);
	attach(ev, buf_span(&log), names);
}

/* The line ends ",task_memcg=PATH,task=NAME,pid=N,uid=N", and the name is the process's to choose.
 */
static bool read_victim(struct span line, const char *cgroup_path, json_t *process)
{
	struct span uid = span_cut_last(&line, ','), pid = span_cut_last(&line, ',');
	uint64_t uid_number = 0, pid_number = 0;

	while (line.len > 0 && !span_skip(&line, "task_memcg="))
		span_cut(&line, ',');
	struct span path = span_cut(&line, ',');
	if (!span_skip(&path, strlen(cgroup_path) > 1 ? cgroup_path : "") ||
	    (path.len > 0 && !span_starts(path, "/")) || !span_skip(&line, "task=") ||
	    !span_skip(&uid, "uid=") || !span_skip(&pid, "pid=") ||
	    !span_to_u64(uid, 10, &uid_number) || !span_to_u64(pid, 10, &pid_number))
		return false;
	json_put_count(process, "pid", pid_number);
	json_put_count(process, "uid", uid_number);
	json_put_span(process, "comm", line);
	return true;
}

/* The last report, from its first line through the one that says that the victim is killed. */
static struct span find_report(struct span log, const char *cgroup_path, json_t *process)
{
	struct span report = { 0 }, start = log;
	bool is_ours = false;

	for (struct span rest = log; rest.len > 0;) {
		const struct span from_here = rest;
		struct span text = span_cut(&rest, '\n');
		span_cut(&text, ' ');
		start = span_has(text, " invoked oom-killer: ") ? from_here : start;
		if (span_starts(text, "oom-kill:")) {
			is_ours = read_victim(text, cgroup_path, process);
			report = is_ours ? (struct span){ 0 } : report;
		} else if (suits_triage(text) && span_has(text, ": Killed process ") &&
			   TAKE(is_ours)) {
			report = span_slice(start, 0, start.len - rest.len);
		}
	}
	return report;
}

void kernel_log_attach_oom(struct untyped_evidence *ev, const char *cgroup_path)
{
	enum { TRIES = 5 };
	const uint64_t noticed = json_count_or(ev->json, "capture/trigger/monotonic_ns", 0);

	/* The kill is counted just before its line is printed. */
	for (int i = 0; i < TRIES; i++) {
		SCOPED(buf) log = { 0 };
		read_log(subtract_capped(noticed, 2 * SECOND), &log);
		const struct span report =
			find_report(buf_span(&log), cgroup_path, json_child(ev->json, "process"));
		if (report.len > 0) {
			attach(ev, report, NULL);
			return;
		}
		clock_sleep(50 * MILLISECOND);
	}
	untyped_evidence_gap(ev, "victim",
		     "the kernel's log has no report of it, or only root may read that");
}
