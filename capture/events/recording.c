#include "capture/events/recording.h"

#include "base/sys/clock.h"
#include "capture/events/pairing.h"

void recording_release(struct recording *r)
{
	ARRAY_EACH(u, r->uprobes)
		uprobe_release(u);
	tracing_release(&r->tracing);
	profiler_release(&r->profiler);
	VEC_RELEASE(&r->events);
	untyped_evidence_release(&r->notes);
}

/* Returns whether there is something to record, if only of some threads. */
static bool note(struct recording *r, const char *what, bool is_open, const struct err *e)
{
	if (!is_open)
		untyped_evidence_gap(&r->notes, what, "%s", e->text);
	return is_open || e->code == E2BIG;
}

static void open_probes(struct recording *r, struct uprobe_place place, const struct ids *tids)
{
	struct err e;

	for (size_t i = 0; i < MIN(r->options.probes->len, UPROBES_MAX); i++) {
		struct uprobe *u = &r->uprobes[i];
		const struct path what = path_format("probe %s", r->options.probes->items[i]);
		*u = (struct uprobe){ .events = &r->events, .number = i };
		if (!note(r, what.text,
			  uprobe_open(u, r->options.probes->items[i], place, tids, &e), &e))
			uprobe_release(u);
		else if (u->returns_left_out)
			untyped_evidence_gap(&r->notes, what.text, "calls are counted, but not timed: %s",
				     u->returns_left_out);
		r->has_trace = r->has_trace || u->entries.fds.len > 0;
	}
	if (r->options.probes->len > UPROBES_MAX)
		untyped_evidence_gap(&r->notes, "probe", "only the first %d are set", UPROBES_MAX);
}

static void open_traces(struct recording *r, const struct process *p, const struct ids *tids)
{
	struct tracing *t = &r->tracing;
	struct err e;

	*t = (struct tracing){ .events = &r->events, .kinds = r->options.trace_kinds };
	if (t->kinds & TRACE_SCHED && !note(r, "trace", tracing_open_sched(t, tids, &e), &e))
		t->kinds &= ~(uint64_t)TRACE_SCHED;
	if (t->kinds & (TRACE_ANY_CALLS | TRACE_MARKS) &&
	    !note(r, "trace",
		  p->word == sizeof(void *)
			  ? tracing_open_calls(t, tids, &e)
			  : err_set(&e, ENOTSUP, "the calls of a 32-bit process are not traced"),
		  &e))
		t->kinds &= TRACE_SCHED;
	r->has_trace = r->has_trace || t->kinds != 0;
}

static void enable(struct recording *r, bool is_enabled)
{
	profiler_enable(&r->profiler, is_enabled);
	perf_enable(&r->tracing.group, is_enabled);
	ARRAY_EACH(u, r->uprobes) {
		perf_enable(&u->returns, is_enabled);
		perf_enable(&u->entries, is_enabled);
	}
}

void recording_start(struct recording *r, struct recording_options options,
		     struct uprobe_place place)
{
	SCOPED(ids) tids = { 0 };
	struct err e;

	r->options = options;
	r->cpu_ns = clock_cpu_ns();
	if (!evidence_begin(&r->notes, &e) ||
	    !note(r, "threads", ids_list(place.process->dir, "task", THREADS_MAX, &tids, &e), &e))
		return;
	if (options.profile_hz > 0)
		r->has_profile = note(
			r, "profile",
			profiler_open(&r->profiler, place.process, &tids, options.profile_hz, &e),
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
}

/* Returns how many did not fit. */
static uint64_t attach_spans(struct recording *r, struct untyped_evidence *ev)
{
	SCOPED(time_spans) spans = { 0 };
	SCOPED(buf) text = { 0 };
	uint64_t left_out = 0;
	struct err e;

	if (!events_pair(&r->events, r->start_ns, r->end_ns, &spans, &e))
		untyped_evidence_gap(ev, "trace", "%s", e.text);
	VEC_EACH(s, &spans) {
		if (text.len + KIB < SPANS_SIZE_MAX)
			time_span_format(&text, s);
		else
			left_out++;
	}
	untyped_evidence_attach(ev, PART_TRIAGE, SPANS_NAME, buf_span(&text));
	return left_out;
}

static void describe_trace(struct recording *r, struct untyped_evidence *ev)
{
	json_t *trace = json_child(ev->json, "trace");
	uint64_t lost = perf_lost(&r->tracing.group) + r->events.dropped + attach_spans(r, ev);

	for (unsigned bit = 0; trace_kind_name(bit); bit++)
		if (r->tracing.kinds >> bit & 1)
			json_array_append_new(json_list(trace, "kinds"),
					      json_string(trace_kind_name(bit)));
	for (size_t i = 0; i < MIN(r->options.probes->len, UPROBES_MAX); i++) {
		const struct uprobe *u = &r->uprobes[i];
		json_t *probe = json_append_object(json_list(trace, "probes"));
		json_put_text(probe, "symbol", r->options.probes->items[i]);
		json_put(probe, "count", u->threads > 0 ? json_count(u->calls) : NULL);
		json_put_count(probe, "threads", u->threads);
		lost += u->lost;
	}
	json_put_count(trace, "start_monotonic_ns", r->start_ns);
	json_put_count(trace, "duration_ns", r->end_ns - r->start_ns);
	json_put_count(trace, "events", r->events.len);
	json_put_count(trace, "lost", lost);
	json_put_ms(trace, "cpu_ms", r->cpu_ns);
	if (lost > 0)
		untyped_evidence_gap(ev, "trace",
			     "%lu events did not fit in our buffers, so spans near them may be "
			     "wrong; trace less, or for a shorter time",
			     lost);
	if (r->tracing.argument_lines.len > 0)
		untyped_evidence_attach(ev, PART_MEMORY, "trace/arguments",
				buf_span(&r->tracing.argument_lines));
}

void recording_describe(struct recording *r, struct untyped_evidence *ev)
{
	if (json_at(r->notes.json, "gaps"))
		json_array_extend(json_list(ev->json, "gaps"), json_at(r->notes.json, "gaps"));
	ARRAY_EACH(u, r->uprobes)
		uprobe_finish(u);
	if (r->has_trace)
		describe_trace(r, ev);
	if (!r->has_profile)
		return;
	json_t *profile = json_child(ev->json, "profile");
	profiler_describe(&r->profiler, profile);
	json_put_count(profile, "duration_ns", r->end_ns - r->start_ns);
	json_put_ms(profile, "cpu_ms", r->cpu_ns);
	if (json_count_or(profile, "lost", 0) > 0)
		untyped_evidence_gap(
			ev, "profile",
			"%lu samples did not fit in our buffers; lower --profile-rate, or --for",
			json_count_or(profile, "lost", 0));
}
