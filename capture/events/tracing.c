#include "capture/events/tracing.h"

#include <seccomp.h>
#include <sys/syscall.h>

#include "base/data/text.h"
#include "bundle/evidence/schema.h"

#define ARGUMENT_LINES_MAX (8 * MIB)
enum { ERROR_MAX = 4095, CALLS_MAX = 1024, ARGUMENT_COUNT = 6 };

/* The system calls of the kinds that trace only some. */
static const char *const calls_of[TRACE_KIND_COUNT] = {
	[TRACE_FILE] =
		"open openat openat2 creat close read write pread64 pwrite64 readv writev preadv "
		"pwritev lseek stat lstat fstat newfstatat statx access "
		"fsync fdatasync sync_file_range ftruncate fallocate flock getdents64 rename "
		"renameat renameat2 unlink unlinkat mkdir rmdir sendfile copy_file_range",
	[TRACE_NET] = "socket bind listen connect accept accept4 shutdown sendto recvfrom sendmsg "
		      "recvmsg sendmmsg recvmmsg getsockopt setsockopt "
		      "poll ppoll select pselect6 epoll_wait epoll_pwait epoll_ctl",
	[TRACE_FUTEX] = "futex",
};

bool trace_kinds_parse(const char *list, uint64_t *out, struct err *e)
{
	*out = 0;
	for (struct span rest = span_of(list); span_trim(rest).len > 0;) {
		char name[32];
		span_copy(span_trim(span_cut(&rest, ',')), name, sizeof name);
		struct suggestion nearest = { .typed = name };
		enum trace_kind kind = 0;
		for (; kind < TRACE_KIND_COUNT &&
		       strcasecmp(name, NAME_OR(trace_kind, kind, "")) != 0;
		     kind++)
			suggestion_offer(&nearest, NAME_OR(trace_kind, kind, ""));
		if (kind == TRACE_KIND_COUNT)
			return err_set(e, ERR_USAGE, "'%s' cannot be traced; did you mean '%s'?",
				       name, nearest.best);
		*out |= TRACE_BIT(kind);
	}
	/* An operation is split by what its thread was doing. */
	*out |= *out & TRACE_BIT(TRACE_MARKS) ? TRACE_BIT(TRACE_SCHED) : 0;
	return true;
}

void tracing_release(struct tracing *t)
{
	perf_group_release(&t->group);
	tracepoint_release(&t->wakeup);
	tracepoint_release(&t->enter);
	tracepoint_release(&t->exit);
	buf_release(&t->argument_lines);
}

static struct perf_event_attr attributes(uint32_t type, uint64_t config)
{
	return (struct perf_event_attr){ .type = type,
					 .config = config,
					 .sample_period = 1,
					 .sample_id_all = true,
					 .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
							PERF_SAMPLE_RAW };
}

static bool follow(struct tracing *t, const struct tracepoint *point, const char *filter,
		   const struct ids *tids, struct err *e)
{
	return perf_follow(&t->group, attributes(PERF_TYPE_TRACEPOINT, point->id), filter,
			   tids->items, tids->len, e);
}

bool tracing_open_sched(struct tracing *t, const struct ids *tids, struct err *e)
{
	struct perf_event_attr switches = attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);

	switches.context_switch = switches.task = true;
	return tracepoint_read(&t->wakeup, "sched/sched_wakeup", e) &&
	       tracepoint_field(&t->wakeup, "pid", &t->woken, e) &&
	       follow(t, &t->wakeup, NULL, tids, e) &&
	       perf_follow(&t->group, switches, NULL, tids->items, tids->len, e);
}

static void add_to_filter(struct buf *filter, struct span calls)
{
	for (char name[32]; span_copy(span_word(&calls), name, sizeof name) && *name;)
		if (seccomp_syscall_resolve_name(name) >= 0)
			buf_printf(filter, "%sid==%d", filter->len > 0 ? "||" : "",
				   seccomp_syscall_resolve_name(name));
}

bool tracing_open_calls(struct tracing *t, const struct ids *tids, struct err *e)
{
	const bool wants_all = t->kinds & TRACE_BIT(TRACE_SYSCALLS);
	SCOPED(buf) filter = { 0 };

	for (enum trace_kind kind = 0; kind < TRACE_KIND_COUNT; kind++)
		if (t->kinds & TRACE_BIT(kind))
			add_to_filter(&filter, span_of(calls_of[kind]));
	t->wants_lseek = t->kinds & (TRACE_BIT(TRACE_SYSCALLS) | TRACE_BIT(TRACE_FILE));
	if (t->kinds & TRACE_ANY_CALLS &&
	    !(buf_check(&filter, e) && tracepoint_read(&t->exit, "raw_syscalls/sys_exit", e) &&
	      tracepoint_field(&t->exit, "ret", &t->result, e) &&
	      follow(t, &t->exit, wants_all ? NULL : buf_text(&filter), tids, e)))
		return false;
	add_to_filter(&filter, span_of(t->kinds & TRACE_BIT(TRACE_MARKS) ? "lseek" : ""));
	return buf_check(&filter, e) && tracepoint_read(&t->enter, "raw_syscalls/sys_enter", e) &&
	       tracepoint_field(&t->enter, "id", &t->number, e) &&
	       tracepoint_field(&t->enter, "args", &t->arguments, e) &&
	       follow(t, &t->enter, wants_all ? NULL : buf_text(&filter), tids, e);
}

static void add_call(struct tracing *t, struct event event, struct span raw)
{
	const uint64_t number = field_value(raw, t->number);
	const size_t width = MIN(t->arguments.size / ARGUMENT_COUNT, 8);
	uint64_t a[ARGUMENT_COUNT];

	for (size_t i = 0; i < ARGUMENT_COUNT; i++)
		a[i] = span_le(raw, t->arguments.offset + i * width, width);
	if (number == SYS_lseek && (int)a[0] == MARK_FD) {
		if (t->kinds & TRACE_BIT(TRACE_MARKS) &&
		    (uint32_t)a[2] - 1 <= EVENT_RECEIVE - EVENT_BEGIN)
			events_add(t->events,
				   (struct event){ event.ns, a[1], event.tid,
						   (enum event_kind)(EVENT_BEGIN + a[2] - 1) });
	} else if (number != SYS_lseek || t->wants_lseek) {
		events_add(t->events, (struct event){ event.ns, MIN(number, CALLS_MAX), event.tid,
						      EVENT_CALL });
		if (t->argument_lines.len < ARGUMENT_LINES_MAX)
			buf_printf(&t->argument_lines, "%lu %u %lu %#lx %#lx %#lx %#lx %#lx %#lx\n",
				   event.ns, event.tid, number, a[0], a[1], a[2], a[3], a[4], a[5]);
	}
}

static void add_sample(struct tracing *t, struct span body)
{
	enum { TID_AT = 4, TIME_AT = 8, RAW_AT = 20 };
	const struct event event = { .ns = span_le(body, TIME_AT, 8),
				     .tid = (uint32_t)span_le(body, TID_AT, 4) };
	const struct span raw = span_from(body, RAW_AT);
	const uint64_t type = span_le(raw, 0, 2); /* every tracepoint begins with its id */

	if (type == t->enter.id) {
		add_call(t, event, raw);
	} else if (type == t->exit.id) {
		/* Any other result may be the process's data. */
		const uint64_t error = -field_value(raw, t->result);
		events_add(t->events, (struct event){ event.ns, error <= ERROR_MAX ? error : 0,
						      event.tid, EVENT_CALL_DONE });
	} else if (type == t->wakeup.id) {
		events_add(t->events,
			   (struct event){ event.ns, event.tid,
					   (uint32_t)field_value(raw, t->woken), EVENT_WOKEN });
	}
}

static void add_record(void *context, struct perf_record r)
{
	struct tracing *t = context;

	if (r.type == PERF_RECORD_SAMPLE) {
		add_sample(t, r.body);
	} else if (r.type == PERF_RECORD_SWITCH) {
		const enum event_kind kind = !(r.misc & PERF_RECORD_MISC_SWITCH_OUT) ? EVENT_ON_CPU
					     : r.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT
						     ? EVENT_PREEMPTED
						     : EVENT_ASLEEP;
		events_add(t->events, (struct event){ span_le(r.body, 8, 8), 0,
						      (uint32_t)span_le(r.body, 4, 4), kind });
	} else if (r.type == PERF_RECORD_FORK || r.type == PERF_RECORD_EXIT) {
		events_add(t->events,
			   (struct event){ span_le(r.body, 16, 8), 0,
					   (uint32_t)span_le(r.body, 8, 4),
					   r.type == PERF_RECORD_FORK ? EVENT_BORN : EVENT_ENDED });
	}
}

void tracing_drain(struct tracing *t)
{
	perf_drain(&t->group, add_record, t);
}
