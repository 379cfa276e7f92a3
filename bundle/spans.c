#include "bundle/spans.h"

static const char *const names[SPAN_KIND_COUNT] = { "running", "runnable",  "asleep", "call",
						    "probe",   "operation", "send",   "receive" };

void time_spans_release(struct time_spans *all)
{
	VEC_RELEASE(all);
}

const char *span_kind_name(enum span_kind kind)
{
	return names[kind];
}

void time_span_format(struct buf *out, const struct time_span *s)
{
	buf_printf(out, "%s %u %lu %lu %lu %lu\n", names[s->kind], s->tid, s->start_ns, s->end_ns,
		   s->value, s->error);
}

bool time_spans_parse(struct span text, struct time_spans *out, struct err *e)
{
	while (text.len > 0) {
		struct span line = span_cut(&text, '\n');
		const struct span name = span_word(&line);
		struct time_span s = { 0 };
		uint64_t tid = 0;
		while (s.kind < SPAN_KIND_COUNT && !span_is(name, names[s.kind]))
			s.kind++;
		if (s.kind == SPAN_KIND_COUNT || !span_to_u64(span_word(&line), 10, &tid) ||
		    !span_to_u64(span_word(&line), 10, &s.start_ns) ||
		    !span_to_u64(span_word(&line), 10, &s.end_ns) ||
		    !span_to_u64(span_word(&line), 10, &s.value) ||
		    !span_to_u64(span_word(&line), 10, &s.error) || s.end_ns < s.start_ns)
			continue;
		s.tid = (uint32_t)tid;
		if (!VEC_PUSH(out, e, s))
			return false;
	}
	return true;
}
