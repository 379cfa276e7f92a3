#include "capture/logs/kernel_log.h"

#include <unistd.h>

#include "base/data/index.h"
#include "base/data/units.h"
#include "capture/logs/kmsg.h"
#include "capture/logs/logs.h"

enum { LINES_KEPT = 64 };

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

/* Keeps the lines that are about those threads, from about `since` on. */
static void attach(struct evidence *ev, uint64_t since, const struct thread_names *names)
{
	SCOPED(kmsg) k = { 0 };
	SCOPED(buf) lines = { 0 };
	SCOPED(buf) plain = { 0 };
	struct kmsg_record r;

	/* The log has a clock of its own, which starts a little later than ours, and drifts. */
	since = subtract_capped(since, 10 * SECOND + since / 1000);
	if (!kmsg_open(&k, SEEK_SET, ERR_IGNORED))
		return;
	for (size_t n = 0; n < KMSG_RECORDS_MAX && lines.len < LOG_TAIL_MAX && kmsg_read(&k, &r);
	     n++) {
		if (r.time_us * 1000 < since)
			continue;
		buf_truncate(&plain, 0);
		kmsg_add_unescaped(&plain, &r);
		if (!is_about(buf_span(&plain), names))
			continue;
		kmsg_add_line(&lines, &r);
		if (suits_triage(r.text) && ev->kernel_log.len < LINES_KEPT)
			LIST_PUSH(
				&ev->arena, &ev->kernel_log,
				(struct kernel_line){ r.time_us, arena_text(&ev->arena, r.text) });
	}
	kernel_log_add(ev, buf_span(&lines));
}

void kernel_log_add(struct evidence *ev, struct span lines)
{
	logs_add(ev, "kernel", "the kernel's log", lines);
}

void kernel_log_attach(struct evidence *ev)
{
	const uint64_t started =
		ev->process.start_ticks.value * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
	const uint64_t age = subtract_capped(ev->time.boottime_ns.value, started);
	SCOPED(thread_names) names = { 0 };

	VEC_EACH(thread, &ev->threads) {
		const char **name = thread->name ? INDEX_ENTRY(&names.by_tid, &names.names,
							       INDEX_KEY(thread->tid))
						 : NULL;
		if (name)
			*name = thread->name;
	}
	if (names.names.len > 0)
		attach(ev, subtract_capped(ev->time.monotonic_ns.value, age), &names);
}
