/* Scheduling, system calls and marks, from the kernel's tracepoints. */
#pragma once

#include "capture/events/events.h"
#include "capture/events/perf.h"
#include "capture/events/tracepoint.h"
#include "capture/process.h"

/* A mark is lseek(MARK_FD, OPERATION, KIND), where KIND is 1 to 4 for begin, end, send and receive.
 */
enum { MARK_FD = -7777 };

enum trace_kind {
	TRACE_SCHED = 1 << 0,
	TRACE_MARKS = 1 << 1,
	TRACE_SYSCALLS = 1 << 2,
	TRACE_FILE = 1 << 3,
	TRACE_NET = 1 << 4,
	TRACE_FUTEX = 1 << 5,
	TRACE_ANY_CALLS = TRACE_SYSCALLS | TRACE_FILE | TRACE_NET | TRACE_FUTEX,
};

/* Names with commas between. An unknown one is ERR_USAGE. */
MUST_USE bool trace_kinds_parse(const char *list, uint64_t *out, struct err *e);
/* NULL past the last. */
const char *trace_kind_name(unsigned bit);

struct tracing {
	struct perf_group group;
	struct events *events; /* borrowed */
	uint64_t kinds;
	struct tracepoint wakeup, enter, exit;
	struct trace_field woken, number, arguments, result;
	struct buf argument_lines; /* for the memory part */
	bool wants_lseek;
};

void tracing_release(struct tracing *t);
MUST_USE bool tracing_open_sched(struct tracing *t, const struct ids *tids, struct err *e);
/* For the kinds of call, and marks, in `t->kinds`. */
MUST_USE bool tracing_open_calls(struct tracing *t, const struct ids *tids, struct err *e);
void tracing_drain(struct tracing *t);
