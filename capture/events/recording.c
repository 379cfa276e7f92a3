#include "capture/events/recording.h"

#include "base/sys/clock.h"
#include "capture/events/cpus.h"
#include "capture/events/pairing.h"

void recording_release(struct recording *r)
{
	ARRAY_EACH(u, r->uprobes)
		uprobe_release(u);
	tracing_release(&r->tracing);
	profiler_release(&r->profiler);
	VEC_RELEASE(&r->events);
	ids_release(&r->cpus);
	evidence_release(&r->notes);
}

/* Returns whether there is something to record, if only of some threads. */
static bool note(struct recording *r, enum gap_subject subject, bool is_open, const struct err *e)
{
	if (!is_open)
		evidence_gap(&r->notes, subject, "%s", e->text);
	return is_open || e->code == E2BIG;
}

static void note_probe(const struct recording *r, size_t number, const char *why,
		       struct evidence *ev)
{
	const char *what = arena_printf(&ev->arena, "probe %s", r->options.probes->items[number]);

	evidence_add_gap(ev, (struct gap){ GAP_PROBE, what, why });
}

static void open_probe(struct recording *r, size_t number, struct uprobe_place place,
		       const struct ids *tids)
{
	struct uprobe *u = &r->uprobes[number];
	struct err e;

	*u = (struct uprobe){ .events = &r->events, .number = number };
	if (!uprobe_open(u, r->options.probes->items[number], place, tids, &e)) {
		note_probe(r, number, e.text, &r->notes);
		if (e.code != E2BIG) {
			uprobe_release(u);
			return;
		}
	}
	if (u->why_untimed)
		note_probe(r, number,
			   arena_printf(&r->notes.arena, "calls are counted, but not timed: %s",
					u->why_untimed),
			   &r->notes);
	r->has_trace = r->has_trace || u->entries.fds.len > 0;
}

static void open_probes(struct recording *r, struct uprobe_place place, const struct ids *tids)
{
	for (size_t i = 0; i < MIN(r->options.probes->len, UPROBES_MAX); i++)
		open_probe(r, i, place, tids);
	if (r->options.probes->len > UPROBES_MAX)
		evidence_gap(&r->notes, GAP_PROBE, "only the first %d are set", UPROBES_MAX);
}

static void open_traces(struct recording *r, const struct process *p, const struct ids *tids)
{
	struct tracing *t = &r->tracing;
	struct err e;

	*t = (struct tracing){ .events = &r->events,
			       .kinds = r->options.trace_kinds,
			       .group.pid = p->pid };
	if (t->kinds & TRACE_BIT(TRACE_SCHED) &&
	    !note(r, GAP_TRACE, tracing_open_sched(t, tids, &e), &e))
		t->kinds &= ~TRACE_BIT(TRACE_SCHED);
	if (t->kinds & (TRACE_ANY_CALLS | TRACE_BIT(TRACE_MARKS)) &&
	    !note(r, GAP_TRACE,
		  p->word == sizeof(void *)
			  ? tracing_open_calls(t, tids, &e)
			  : err_set(&e, ENOTSUP, "the calls of a 32-bit process are not traced"),
		  &e))
		t->kinds &= TRACE_BIT(TRACE_SCHED);
	r->has_trace = r->has_trace || t->kinds != 0;
}

static void enable(struct recording *r, bool is_enabled)
{
	profiler_enable(&r->profiler, is_enabled);
	perf_enable(&r->tracing.group, is_enabled);
	ARRAY_EACH(u, r->uprobes)
		uprobe_enable(u, is_enabled);
}

void recording_start(struct recording *r, struct recording_options options,
		     struct uprobe_place place)
{
	SCOPED(ids) tids = { 0 };
	struct err e;

	r->options = options;
	r->cpu_ns = clock_cpu_ns();
	if (!note(r, GAP_THREADS, ids_list(place.process->dir, "task", THREADS_MAX, &tids, &e), &e))
		return;
	ignore_result(cpus_list_online(&r->cpus, ERR_IGNORED));
	if (options.profile_hz > 0)
		r->has_profile =
			note(r, GAP_PROFILE,
			     profiler_open(&r->profiler, place.process, &tids, options.profile_hz,
					   r->options.wakes_for_samples, &e),
			     &e);
	open_traces(r, place.process, &tids);
	open_probes(r, place, &tids);
	r->start_ns = clock_now();
	enable(r, true);
}

void recording_drain(struct recording *r)
{
	profiler_drain(&r->profiler);
	tracing_drain(&r->tracing);
	ARRAY_EACH(u, r->uprobes)
		uprobe_drain(u);
}

void recording_stop(struct recording *r)
{
	enable(r, false);
	r->end_ns = clock_now();
	recording_drain(r);
	r->cpu_ns = clock_cpu_ns() - r->cpu_ns;
	if ((r->has_profile || r->tracing.kinds != 0) && cpus_were_added(&r->cpus))
		evidence_gap(
			&r->notes, r->has_profile ? GAP_PROFILE : GAP_TRACE,
			"a CPU came online during the interval, and what ran on it is missing");
}

static void note_untimed_calls(const struct recording *r, const struct time_spans *spans,
			       struct evidence *ev)
{
	uint64_t timed[UPROBES_MAX] = { 0 };

	VEC_EACH(s, spans)
		if (s->kind == SPAN_PROBE)
			timed[s->value]++;
	ARRAY_EACH(u, r->uprobes) {
		const uint64_t missed =
			MIN(u->unwatched, subtract_capped(u->calls, timed[u->number]));
		if (missed > 0)
			note_probe(r, u->number,
				   arena_printf(&ev->arena,
						"%lu of its calls could not be timed, for lack of "
						"a breakpoint at the place of return",
						missed),
				   ev);
	}
}

/* Returns how many spans did not fit in the file. */
static uint64_t attach_spans(struct recording *r, struct evidence *ev)
{
	SCOPED(time_spans) spans = { 0 };
	SCOPED(buf) text = { 0 };
	uint64_t left_out = 0;
	struct err e;

	if (!events_pair(&r->events, r->start_ns, r->end_ns, &spans, &e))
		evidence_gap(ev, GAP_TRACE, "%s", e.text);
	note_untimed_calls(r, &spans, ev);
	VEC_EACH(s, &spans) {
		if (text.len + KIB < SPANS_SIZE_MAX)
			time_span_format(&text, s);
		else
			left_out++;
	}
	evidence_attach(ev, PART_TRIAGE, SPANS_NAME, buf_span(&text));
	return left_out;
}

static void describe_trace(struct recording *r, struct evidence *ev)
{
	struct trace *trace = &ev->trace;
	uint64_t lost = perf_lost(&r->tracing.group) + r->events.dropped + attach_spans(r, ev);

	for (enum trace_kind kind = 0; kind < TRACE_KIND_COUNT; kind++)
		if (r->tracing.kinds & TRACE_BIT(kind))
			LIST_PUSH(&ev->arena, &trace->kinds, kind);
	for (size_t i = 0; i < MIN(r->options.probes->len, UPROBES_MAX); i++) {
		const struct uprobe *u = &r->uprobes[i];
		LIST_PUSH(&ev->arena, &trace->probes,
			  (struct probe_info){ evidence_text(ev, r->options.probes->items[i]),
					       number_if(u->threads > 0, u->calls),
					       number_of(u->threads) });
		lost += u->lost;
	}
	trace->start_monotonic_ns = number_of(r->start_ns);
	trace->duration_ns = number_of(r->end_ns - r->start_ns);
	trace->events = number_of(r->events.len);
	trace->lost = number_of(lost);
	trace->cpu_ms = milliseconds_of(r->cpu_ns);
	if (lost > 0)
		evidence_gap(ev, GAP_TRACE,
			     "%lu events did not fit in our buffers, so spans near them may be "
			     "wrong; trace less, or for a shorter time",
			     lost);
	if (r->tracing.argument_lines.len > 0)
		evidence_attach(ev, PART_MEMORY, "trace/arguments",
				buf_span(&r->tracing.argument_lines));
}

void recording_describe(struct recording *r, struct evidence *ev)
{
	VEC_EACH(gap, &r->notes.gaps)
		evidence_add_gap(ev, *gap);
	ARRAY_EACH(u, r->uprobes)
		uprobe_finish(u);
	if (r->has_trace)
		describe_trace(r, ev);
	if (!r->has_profile)
		return;
	profiler_describe(&r->profiler, &ev->profile);
	ev->profile.duration_ns = number_of(r->end_ns - r->start_ns);
	ev->profile.cpu_ms = milliseconds_of(r->cpu_ns);
	if (ev->profile.lost.value > 0)
		evidence_gap(
			ev, GAP_PROFILE,
			"%lu samples did not fit in our buffers; lower --profile-rate, or --for",
			ev->profile.lost.value);
}
