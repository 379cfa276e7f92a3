/*
 * The file `trace/spans` of the triage part. Each span is one line: "KIND TID START_NS END_NS VALUE
 * ERROR".
 */
#pragma once

#include "base/data/buf.h"
#include "base/data/vec.h"

#define SPANS_NAME "trace/spans"
#define SPANS_SIZE_MAX (32 * MIB)

enum span_kind {
	SPAN_RUNNING,
	SPAN_RUNNABLE, /* `value` is the thread that woke it, if one did */
	SPAN_ASLEEP,
	SPAN_CALL,	/* `value` is the system call's number */
	SPAN_PROBE,	/* `value` is the probe's index in `trace.probes` */
	SPAN_OPERATION, /* `value` is the operation's id, here and below */
	SPAN_SEND,
	SPAN_RECEIVE,
	SPAN_KIND_COUNT,
};

struct time_span {
	enum span_kind kind;
	uint32_t tid;
	uint64_t start_ns, end_ns, value, error;
};

struct time_spans {
	struct time_span *items;
	size_t len, capacity;
};

void time_spans_release(struct time_spans *all);
const char *span_kind_name(enum span_kind kind);
void time_span_format(struct buf *out, const struct time_span *s);
/* Lines that cannot be parsed are skipped. */
MUST_USE bool time_spans_parse(struct span text, struct time_spans *out, struct err *e);
