/* Scheduling, system calls and marks, from the kernel's tracepoints. */
#pragma once

#include "bundle/evidence/recorded.h"
#include "capture/events/events.h"
#include "capture/events/perf.h"
#include "capture/events/tracepoint.h"
#include "capture/process.h"

/* A mark is lseek(MARK_FD, OPERATION, KIND). KIND is 1 to 4: begin, end, send and receive. */
enum { MARK_FD = -7777 };

/* A set of kinds has a bit for each. */
#define TRACE_BIT(kind) (UINT64_C(1) << (kind))
#define TRACE_ANY_CALLS                                                             \
	(TRACE_BIT(TRACE_SYSCALLS) | TRACE_BIT(TRACE_FILE) | TRACE_BIT(TRACE_NET) | \
	 TRACE_BIT(TRACE_FUTEX))

/* Names with commas between. An unknown one is ERR_USAGE. */
MUST_USE bool trace_kinds_parse(const char *list, uint64_t *out, struct err *e);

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
