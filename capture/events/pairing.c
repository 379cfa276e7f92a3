#include "capture/events/pairing.h"

struct pairing {
	struct time_spans *out;
	uint64_t start_ns;
	/* The current thread's open spans. A span whose `start_ns` is 0 is not open. */
	struct time_span state, call;
};

static bool close_span(struct pairing *p, struct time_span *open, uint64_t ns, struct err *e)
{
	struct time_span s = TAKE(*open);

	s.end_ns = ns;
	return s.start_ns == 0 || ns < s.start_ns || VEC_PUSH(p->out, e, s);
}

static bool change_state(struct pairing *p, const struct event *event, struct err *e)
{
	static const enum span_kind before[] = { [EVENT_ON_CPU] = SPAN_RUNNABLE,
						 [EVENT_PREEMPTED] = SPAN_RUNNING,
						 [EVENT_ASLEEP] = SPAN_RUNNING,
						 [EVENT_WOKEN] = SPAN_ASLEEP,
						 [EVENT_ENDED] = SPAN_RUNNING };
	static const enum span_kind after[] = {
		[EVENT_ON_CPU] = SPAN_RUNNING, [EVENT_PREEMPTED] = SPAN_RUNNABLE,
		[EVENT_ASLEEP] = SPAN_ASLEEP,  [EVENT_WOKEN] = SPAN_RUNNABLE,
		[EVENT_BORN] = SPAN_RUNNABLE,  [EVENT_ENDED] = SPAN_ASLEEP
	};
	const bool is_first = p->state.start_ns == 0;

	if (event->kind == EVENT_WOKEN && !is_first && p->state.kind != SPAN_ASLEEP)
		return true; /* the wake-up was reported twice, by both threads */
	if (is_first && event->kind != EVENT_BORN)
		p->state =
			(struct time_span){ before[event->kind], event->tid, p->start_ns, 0, 0, 0 };
	if (!close_span(p, &p->state, event->ns, e))
		return false;
	if (event->kind != EVENT_ENDED)
		p->state = (struct time_span){ after[event->kind], event->tid, event->ns, 0,
					       event->value,	   0 };
	return true;
}

static bool pair_event(struct pairing *p, const struct event *event, struct err *e)
{
	switch (event->kind) {
	case EVENT_CALL:
		p->call =
			(struct time_span){ SPAN_CALL, event->tid, event->ns, 0, event->value, 0 };
		return true;
	case EVENT_CALL_DONE:
		p->call.error = event->value;
		return close_span(p, &p->call, event->ns, e);
	case EVENT_SEND:
	case EVENT_RECEIVE:
		return VEC_PUSH(
			p->out, e,
			(struct time_span){ event->kind == EVENT_SEND ? SPAN_SEND : SPAN_RECEIVE,
					    event->tid, event->ns, event->ns, event->value, 0 });
	case EVENT_ENTRY:
	case EVENT_RETURN:
	case EVENT_BEGIN:
	case EVENT_END:
		return true;
	default:
		return change_state(p, event, e);
	}
}

/* A thread that is only ever woken or born is another process's. */
static bool is_ours(const struct event *first, const struct event *end)
{
	for (const struct event *event = first; event < end; event++)
		if (event->kind != EVENT_WOKEN && event->kind != EVENT_BORN)
			return true;
	return false;
}

static int by_thread(const void *a, const void *b)
{
	const struct event *x = a, *y = b;

	return x->tid != y->tid ? compare_u64(x->tid, y->tid)
	       : x->ns != y->ns ? compare_u64(x->ns, y->ns)
				: compare_u64(x->kind, y->kind);
}

/* Spans that may end in another thread than they began in: marked operations, and probed calls. */
struct bracket {
	enum event_kind opens, closes;
	enum span_kind span;
};

static const struct bracket brackets[] = { { EVENT_BEGIN, EVENT_END, SPAN_OPERATION },
					   { EVENT_ENTRY, EVENT_RETURN, SPAN_PROBE } };

/* A frame belongs to one call at a time, whichever coroutine or thread runs on its stack. */
static int by_subject(const void *a, const void *b)
{
	const struct event *x = a, *y = b;

	return x->value != y->value   ? compare_u64(x->value, y->value)
	       : x->frame != y->frame ? compare_u64(x->frame, y->frame)
	       : x->ns != y->ns	      ? compare_u64(x->ns, y->ns)
				      : compare_u64(x->kind, y->kind);
}

static bool is_pair(struct bracket b, const struct event *begin, const struct event *end)
{
	return begin->kind == b.opens && end->kind == b.closes && begin->value == end->value &&
	       begin->frame == end->frame && (end->site == 0 || end->site == begin->site);
}

/* `all` is sorted by subject. A call that a longjmp or an exception ended gets no span. */
static bool pair_brackets(const struct events *all, struct bracket b, struct time_spans *out,
			  struct err *e)
{
	const struct event *last = NULL;

	VEC_EACH(event, all) {
		if (event->kind != b.opens && event->kind != b.closes)
			continue;
		if (last && is_pair(b, last, event) &&
		    !VEC_PUSH(out, e,
			      (struct time_span){ b.span, last->tid, last->ns, event->ns,
						  last->value, 0 }))
			return false;
		last = event;
	}
	return true;
}

bool events_pair(struct events *all, uint64_t start_ns, uint64_t end_ns, struct time_spans *out,
		 struct err *e)
{
	VEC_SORT(all, by_subject);
	ARRAY_EACH(b, brackets)
		if (!pair_brackets(all, *b, out, e))
			return false;
	VEC_SORT(all, by_thread);
	for (size_t first = 0, end = 0; first < all->len; first = end) {
		struct pairing p = { .out = out, .start_ns = start_ns };
		while (end < all->len && all->items[end].tid == all->items[first].tid)
			end++;
		if (!is_ours(all->items + first, all->items + end))
			continue;
		for (size_t i = first; i < end; i++)
			if (!pair_event(&p, &all->items[i], e))
				return false;
		if (!close_span(&p, &p.state, end_ns, e))
			return false;
	}
	return true;
}
