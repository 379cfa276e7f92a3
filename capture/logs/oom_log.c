#include "capture/logs/oom_log.h"

#include <poll.h>

#include "base/sys/clock.h"
#include "capture/logs/logs.h"

/* It is longer than a process's name, with which some other lines begin. */
#define SUMMARY_START "oom-kill:constraint="
#define SUMMARY_MAX (3 * (size_t)PATH_MAX)
#define LAST_LINE_WITHIN (250 * MILLISECOND)

/* Other CPUs may print between the summary and the line that ends the report. */
enum { LAST_LINE_AMONG = 1024 };

void oom_victim_release(struct oom_victim *v)
{
	free(v->cgroup);
	*v = (struct oom_victim){ 0 };
}

static bool chop_number(struct span *summary, const char *key, uint64_t *out)
{
	struct span field = span_cut_last(summary, ',');

	return span_skip(&field, key) && span_to_u64(field, 10, out) && *out <= UINT32_MAX;
}

/* The name is taken to be as long as it can, so that no name can add to the path before it. */
static bool chop_comm(struct span *summary, struct span *out)
{
	static const char key[] = ",task=";
	struct span comm =
		span_from(*summary, subtract_capped(summary->len, strlen(key) + VICTIM_COMM_LEN));

	if (!span_has(comm, key))
		return false;
	span_cut_at(&comm, key);
	*summary = span_slice(*summary, 0, summary->len - comm.len - strlen(key));
	*out = comm;
	return true;
}

/*
 * The summary now ends ",global_oom,task_memcg=PATH" or ",oom_memcg=LIMITED,task_memcg=PATH". A
 * cgroup's name can contain these keys, but only the true PATH begins with the true LIMITED.
 */
static struct span find_cgroup(struct span summary)
{
	static const char key[] = ",task_memcg=/";

	for (struct span rest = summary; span_has(rest, key);) {
		span_cut_at(&rest, key);
		struct span limited = span_slice(summary, 0, summary.len - rest.len - strlen(key));
		span_cut_at(&limited, ",oom_memcg=/");
		if (span_equal(span_slice(rest, 0, limited.len), limited))
			return span_from(summary, summary.len - rest.len - strlen("/"));
	}
	return (struct span){ 0 };
}

bool oom_victim_parse(struct span summary, struct oom_victim *out)
{
	uint64_t uid = 0, pid = 0;
	struct span comm;

	if (!span_skip(&summary, SUMMARY_START) || !chop_number(&summary, "uid=", &uid) ||
	    !chop_number(&summary, "pid=", &pid) || !chop_comm(&summary, &comm))
		return false;
	const struct span path = find_cgroup(summary);
	char *cgroup = path.len > 0 ? span_dup(path) : NULL;
	if (!cgroup)
		return false;
	*out = (struct oom_victim){ .pid = (pid_t)pid, .uid = (uid_t)uid, .cgroup = cgroup };
	span_copy(comm, out->comm, sizeof out->comm);
	return true;
}

void oom_log_release(struct oom_log *log)
{
	kmsg_release(&log->kmsg);
	buf_release(&log->summary);
}

bool oom_log_next(struct oom_log *log, struct oom_victim *out)
{
	struct kmsg_record r;

	for (size_t n = 0; n < KMSG_RECORDS_MAX && kmsg_read(&log->kmsg, &r); n++) {
		if (span_starts(r.text, SUMMARY_START)) {
			buf_release(&log->summary);
			log->sequence = r.sequence;
		} else if (!r.is_continuation || log->summary.len == 0 ||
			   log->summary.len > SUMMARY_MAX) {
			continue;
		}
		kmsg_add_unescaped(&log->summary, &r);
		if (oom_victim_parse(buf_span(&log->summary), out)) {
			out->sequence = log->sequence;
			buf_release(&log->summary);
			return true;
		}
	}
	return false;
}

void oom_report_release(struct oom_report *r)
{
	buf_release(&r->whole);
	buf_release(&r->about_victim);
}

static bool is_last_line(struct span text)
{
	return span_starts(text, "Memory cgroup out of memory: Killed process ") ||
	       span_starts(text, "Out of memory: Killed process ") ||
	       span_starts(text, "Out of memory (oom_kill_allocating_task): Killed process ");
}

static void add_about_victim(struct oom_report *r, const struct kmsg_record *line,
			     struct evidence *ev)
{
	kmsg_add_line(&r->whole, line);
	kmsg_add_line(&r->about_victim, line);
	LIST_PUSH(&ev->arena, &ev->kernel_log,
		  (struct kernel_line){ line->time_us, arena_text(&ev->arena, line->text) });
}

/* Reads up to the summary, and keeps what its report has before that. False if it is lost. */
static bool read_to_summary(struct oom_report *r, struct kmsg *k, uint64_t sequence,
			    struct kmsg_record *line)
{
	while (kmsg_read(k, line) && line->sequence <= sequence) {
		const bool is_first = span_has(line->text, " invoked oom-killer: ");
		if (line->sequence == sequence)
			return true;
		if (is_first || is_last_line(line->text))
			buf_truncate(&r->whole, 0);
		if (is_first || (r->whole.len > 0 && r->whole.len < LOG_TAIL_MAX))
			kmsg_add_line(&r->whole, line);
	}
	buf_truncate(&r->whole, 0);
	return false;
}

static bool await_line(struct kmsg *k, uint64_t deadline, struct kmsg_record *line)
{
	while (!kmsg_read(k, line))
		if (deadline_passed(deadline) || !deadline_poll(k->fd, POLLIN, deadline))
			return false;
	return true;
}

void oom_report_read(struct oom_report *r, const struct oom_victim *v, struct evidence *ev)
{
	SCOPED(kmsg) k = { 0 };
	struct kmsg_record line;

	if (!kmsg_open(&k, SEEK_SET, ERR_IGNORED) || !read_to_summary(r, &k, v->sequence, &line))
		return;
	add_about_victim(r, &line, ev);
	const uint64_t deadline = deadline_in(LAST_LINE_WITHIN);
	for (size_t n = 0; n < LAST_LINE_AMONG && await_line(&k, deadline, &line); n++) {
		if (!is_last_line(line.text))
			continue;
		if (span_has(line.text, phrase_format(": Killed process %d (", v->pid).text))
			add_about_victim(r, &line, ev);
		return;
	}
}
