#include "capture/logs/kernel_log.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/data/index.h"
#include "base/data/units.h"
#include "base/sys/clock.h"
#include "capture/logs/logs.h"

enum { RECORD_MAX = 8192, RECORDS_MAX = 1 << 18, LINES_KEPT = 64, FACILITY_SHIFT = 3 };

/* The process's threads, by id. */
struct thread_names {
	struct index by_tid;
	VEC(const char *) names;
};

static void thread_names_release(struct thread_names *t)
{
	index_release(&t->by_tid);
	VEC_RELEASE(&t->names);
}

/* NULL if `id` is not that of one of them. */
static const char *name_of_thread(const struct thread_names *t, struct span id)
{
	uint64_t tid = 0;
	size_t place = 0;

	return span_to_u64(id, 10, &tid) && index_find(&t->by_tid, INDEX_KEY(tid), &place)
		       ? t->names.items[place]
		       : NULL;
}

/* The forms are "NAME[ID]", "task NAME:ID ", "task=NAME,pid=ID," and "process ID (NAME)". */
static bool is_about(struct span text, const struct thread_names *names)
{
	for (size_t at = 0, len = 0; at < text.len; at += MAX(len, 1)) {
		for (len = 0; span_only(span_slice(text, at + len, 1), "0123456789");)
			len++;
		const char *name = name_of_thread(names, span_slice(text, at, len));
		const struct span before = span_slice(text, 0, at),
				  after = span_from(text, at + len);
		if (name && (span_ends(before, phrase_format("%s[", name).text) ||
			     span_ends(before, phrase_format("task %s:", name).text) ||
			     span_ends(before, phrase_format("task=%s,pid=", name).text) ||
			     (span_ends(before, "process ") &&
			      span_starts(after, phrase_format(" (%s)", name).text))))
			return true;
	}
	return false;
}

/* Only these kinds of line are known to print no register. */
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
static void attach(struct evidence *ev, struct span log, const struct thread_names *names)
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
		if (suits_triage(text) && ev->kernel_log.len < LINES_KEPT)
			LIST_PUSH(&ev->arena, &ev->kernel_log,
				  (struct kernel_line){ us, arena_text(&ev->arena, text) });
	}
	logs_add(ev, "kernel", "the kernel's log", buf_span(&lines));
}

void kernel_log_attach(struct evidence *ev)
{
	const uint64_t started =
		ev->process.start_ticks.value * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
	const uint64_t age = subtract_capped(ev->time.boottime_ns.value, started);
	SCOPED(thread_names) names = { 0 };
	SCOPED(buf) log = { 0 };

	VEC_EACH(thread, &ev->threads) {
		const char **name = thread->name ? INDEX_ENTRY(&names.by_tid, &names.names,
							       INDEX_KEY(thread->tid))
						 : NULL;
		if (name)
			*name = thread->name;
	}
	if (names.names.len == 0)
		return;
	read_log(subtract_capped(ev->time.monotonic_ns.value, age), &log);
	attach(ev, buf_span(&log), &names);
}

/* The line ends ",task_memcg=PATH,task=NAME,pid=N,uid=N". The process chooses NAME. */
static bool read_victim(struct span line, const char *cgroup_path, struct evidence *ev)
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
	ev->process.pid = number_of(pid_number);
	ev->process.uid = number_of(uid_number);
	ev->process.comm = arena_text(&ev->arena, line);
	return true;
}

/* The last report, from its first line through the one that says that the victim is killed. */
static struct span find_report(struct span log, const char *cgroup_path, struct evidence *ev)
{
	struct span report = { 0 }, start = log;
	bool is_ours = false;

	for (struct span rest = log; rest.len > 0;) {
		const struct span from_here = rest;
		struct span text = span_cut(&rest, '\n');
		span_cut(&text, ' ');
		start = span_has(text, " invoked oom-killer: ") ? from_here : start;
		if (span_starts(text, "oom-kill:")) {
			is_ours = read_victim(text, cgroup_path, ev);
			report = is_ours ? (struct span){ 0 } : report;
		} else if (suits_triage(text) && span_has(text, ": Killed process ") &&
			   TAKE(is_ours)) {
			report = span_slice(start, 0, start.len - rest.len);
		}
	}
	return report;
}

void kernel_log_attach_oom(struct evidence *ev, const char *cgroup_path)
{
	enum { TRIES = 5 };
	const uint64_t noticed = ev->capture.trigger.monotonic_ns.value;

	/* The kill is counted just before its line is printed. */
	for (int i = 0; i < TRIES; i++) {
		SCOPED(buf) log = { 0 };
		read_log(subtract_capped(noticed, 2 * SECOND), &log);
		const struct span report = find_report(buf_span(&log), cgroup_path, ev);
		if (report.len > 0) {
			attach(ev, report, NULL);
			return;
		}
		clock_sleep(50 * MILLISECOND);
	}
	evidence_gap(ev, GAP_VICTIM,
		     "the kernel's log has no report of it, or only root may read that");
}
