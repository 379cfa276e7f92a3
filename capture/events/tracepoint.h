/* The layout of the kernel's tracepoints, as tracefs tells it. */
#pragma once

#include "base/data/buf.h"

struct tracepoint {
	uint64_t id; /* 0 until it is read */
	struct buf format;
};

struct trace_field {
	uint64_t offset, size;
};

void tracepoint_release(struct tracepoint *t);
/* `name` is like "sched/sched_wakeup". An error says how to make tracefs available. */
MUST_USE bool tracepoint_read(struct tracepoint *t, const char *name, struct err *e);
MUST_USE bool tracepoint_field(const struct tracepoint *t, const char *name,
			       struct trace_field *out, struct err *e);

static inline uint64_t field_value(struct span record, struct trace_field field)
{
	return span_le(record, field.offset, MIN(field.size, 8));
}
