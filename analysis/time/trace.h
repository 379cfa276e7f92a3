/* The totals and the longest episodes of a trace, worked out from its spans. */
#pragma once

#include "bundle/evidence/evidence.h"
#include "bundle/spans.h"

static inline bool evidence_has_trace(const struct evidence *ev)
{
	return ev->trace.duration_ns.is_known;
}

/* Whether the span is of a thread's state: running, runnable or asleep. */
static inline bool span_is_state(const struct time_span *s)
{
	return s->kind < SPAN_CALL;
}

/* Replaces all the members of `trace` that are set when a bundle is read. Sorts the spans. */
void trace_summarise(struct evidence *ev, struct time_spans *spans);

/* Adds a name such as "fsync", "runnable", a probe's symbol or "operation 7". */
void trace_span_name(struct buf *out, const struct evidence *ev, const struct time_span *s);
