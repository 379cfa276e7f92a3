#include "analysis/stack/frame_text.h"
#include "analysis/time/series.h"
#include "analysis/time/timeline.h"
#include "analysis/time/trace.h"

/* A thread's states and its calls overlap, so each has a track of its own. Thread ids end at 2^22.
 */
enum { STATE_TRACKS = 1 << 23, PROBE_TRACKS = 1 << 24, SPANS_LISTED = 20 };

struct writer {
	struct buf *out;
	const struct timeline *timeline;
	uint64_t origin_ns; /* a double could not hold microseconds since 1970 to the nanosecond */
	size_t count;
};

static double microseconds(uint64_t ns)
{
	return (double)ns / 1000;
}

/* Takes `more`. Processes are numbered by bundle, since PIDs of different hosts can be the same. */
static void emit(struct writer *w, const struct lane *s, const char *phase, const char *name,
		 uint64_t track, uint64_t ns, json_t *more)
{
	json_auto_t *event = more ? more : json_object();

	json_put_text(event, "ph", phase);
	json_put(event, "name", json_encoded(name));
	json_put_count(event, "pid", (uint64_t)(s - w->timeline->lanes.items) + 1);
	json_put_count(event, "tid", track);
	json_put(event, "ts",
		 json_real(microseconds(
			 subtract_capped(timeline_moment(w->timeline, s, ns), w->origin_ns))));
	buf_add_text(w->out, w->count++ > 0 ? "," : "");
	json_format(w->out, event, JSON_COMPACT | JSON_ENSURE_ASCII);
}

static struct path occasion_of(const json_t *evidence)
{
	const json_t *finding = json_array_get(json_at(evidence, "findings"), 0);

	return path_format("%s%s%s%s%s", json_text_or(evidence, "kind", "?"),
			   json_at(evidence, "signal") ? ", " : "",
			   json_text_or(evidence, "signal/name", ""), finding ? ": " : "",
			   json_text_or(finding, "summary", ""));
}

static void name_track(struct writer *w, const struct lane *s, const char *what, uint64_t track,
		       const char *name)
{
	emit(w, s, "M", what, track, 0, json_pack("{s:{s:o}}", "args", "name", json_encoded(name)));
}

static void emit_occasions(struct writer *w, const struct lane *s)
{
	const json_t *e = s->evidence;
	const uint64_t pid = json_count_or(e, "process/pid", 0);

	name_track(w, s, "process_name", 0,
		   path_format("%s (pid %lu) on %s", json_text_or(e, "process/comm", "?"), pid,
			       json_text_or(e, "host/hostname", "?"))
			   .text);
	JSON_EACH(thread, json_at(e, "threads")) {
		SCOPED(buf) name = { 0 };
		const uint64_t tid = json_count_or(thread, "tid", 0);
		thread_text(&name, thread);
		name_track(w, s, "thread_name", tid, buf_text(&name));
		name_track(w, s, "thread_name", STATE_TRACKS + tid,
			   path_format("%s, state", buf_text(&name)).text);
		name_track(w, s, "thread_name", PROBE_TRACKS + tid,
			   path_format("%s, probes", buf_text(&name)).text);
	}
	emit(w, s, "i", occasion_of(e).text, pid, json_count_or(e, "time/monotonic_ns", 0),
	     json_pack("{s:s,s:s,s:{s:O?}}", "s", "p", "cat", "capture", "args", "bundle",
		       json_at(e, "id")));
	if (json_at(e, "capture/trigger"))
		emit(w, s, "i", json_text_or(e, "capture/trigger/condition", "?"), pid,
		     json_count_or(e, "capture/trigger/monotonic_ns", 0),
		     json_pack("{s:s,s:s}", "s", "p", "cat", "trigger"));
}

static void emit_counters(struct writer *w, const struct lane *s)
{
	const json_t *times = json_at(s->evidence, "history/monotonic_ns");

	for (enum metric m = 0; m < METRIC_COUNT; m++) {
		const json_t *values =
			json_at(json_at(s->evidence, "history/series"), metric_key(m));
		for (size_t i = 0; i < json_array_size(values); i++)
			if (json_is_number(json_array_get(values, i)))
				emit(w, s, "C", metric_key(m), 0,
				     (uint64_t)json_integer_value(json_array_get(times, i)),
				     json_pack("{s:{s:O}}", "args", "value",
					       json_array_get(values, i)));
	}
}

static void emit_span(struct writer *w, const struct lane *lane, const struct time_span *s)
{
	const struct path name = trace_span_name(lane->evidence, s);
	const uint64_t track = (uint64_t)s->tid + (s->kind < SPAN_CALL	   ? STATE_TRACKS
						   : s->kind == SPAN_PROBE ? PROBE_TRACKS
									   : 0);
	json_t *more = json_pack("{s:s}", "cat", span_kind_name(s->kind));

	if (s->kind == SPAN_OPERATION) {
		json_put(more, "id2", json_pack("{s:o}", "local", json_address(s->value)));
		emit(w, lane, "b", name.text, track, s->start_ns, json_copy(more));
		emit(w, lane, "e", name.text, track, s->end_ns, more);
		return;
	}
	json_put(more, "dur", json_real(microseconds(s->end_ns - s->start_ns)));
	if (s->kind == SPAN_RUNNABLE && s->value != 0)
		json_put_count(json_child(more, "args"), "woken_by", s->value);
	if (s->error != 0)
		json_put_count(json_child(more, "args"), "errno", s->error);
	emit(w, lane, "X", name.text, track, s->start_ns, more);
}

static uint64_t first_moment(const struct timeline *t)
{
	uint64_t first = UINT64_MAX;

	VEC_EACH(s, &t->lanes) {
		uint64_t ns =
			MIN(json_count_or(s->evidence, "time/monotonic_ns", 0),
			    json_count_or(s->evidence, "capture/trigger/monotonic_ns", UINT64_MAX));
		const json_t *oldest =
			json_array_get(json_at(s->evidence, "history/monotonic_ns"), 0);
		ns = oldest ? MIN(ns, (uint64_t)json_integer_value(oldest)) : ns;
		VEC_EACH(span, &s->spans)
			ns = MIN(ns, span->start_ns);
		first = MIN(first, timeline_moment(t, s, ns));
	}
	return first;
}

void timeline_format(struct buf *out, const struct timeline *t)
{
	struct writer w = { out, t, first_moment(t), 0 };
	json_auto_t *account = timeline_account(t);

	json_put_text(account, "origin", moment_phrase(w.origin_ns).text);
	buf_add_text(out, "{\"otherData\":");
	json_format(out, account, JSON_COMPACT | JSON_ENSURE_ASCII);
	buf_add_text(out, ",\"traceEvents\":[\n");
	VEC_EACH(lane, &t->lanes) {
		emit_occasions(&w, lane);
		emit_counters(&w, lane);
		VEC_EACH(s, &lane->spans)
			emit_span(&w, lane, s);
	}
	VEC_EACH(m, &t->messages) {
		const json_int_t id = m - t->messages.items;
		emit(&w, m->from, "s", "message", m->send->tid, m->send->start_ns,
		     json_pack("{s:s,s:I}", "cat", "message", "id", id));
		emit(&w, m->to, "f", "message", m->receive->tid, m->receive->start_ns,
		     json_pack("{s:s,s:I,s:s}", "cat", "message", "id", id, "bp", "e"));
	}
	buf_add_text(out, "]}\n");
}

static void list_event(json_t *list, const struct timeline *t, const struct lane *s, uint64_t ns,
		       const char *text)
{
	json_t *event = json_append_object(list);

	json_put_text(event, "time", moment_phrase(timeline_moment(t, s, ns)).text);
	json_put_from_as(event, "hostname", s->evidence, "host/hostname");
	json_put_from_as(event, "program", s->evidence, "process/comm");
	json_put_from_as(event, "pid", s->evidence, "process/pid");
	json_put(event, "text", json_encoded(text));
}

/* The first few of a list in `trace`, which has the longest first. */
static void list_longest(json_t *list, const struct timeline *t, const struct lane *s,
			 const char *path, const char *before, const char *key)
{
	const json_t *spans = json_at(s->evidence, path);

	for (size_t i = 0; i < MIN(json_array_size(spans), SPANS_LISTED); i++) {
		const json_t *span = json_array_get(spans, i);
		if (json_at(span, "id") ||
		    json_count_or(span, "duration_ns", 0) >= 10 * MILLISECOND)
			list_event(
				list, t, s, json_count_or(span, "start_monotonic_ns", 0),
				path_format(
					"%s%s, for %s, in thread %lu", before,
					json_text_or(span, key, ""),
					duration_phrase(json_count_or(span, "duration_ns", 0)).text,
					json_count_or(span, "tid", 0))
					.text);
	}
}

json_t *timeline_main_events(const struct timeline *t)
{
	json_t *list = json_array();

	VEC_EACH(s, &t->lanes) {
		list_event(list, t, s, json_count_or(s->evidence, "time/monotonic_ns", 0),
			   occasion_of(s->evidence).text);
		if (json_at(s->evidence, "capture/trigger"))
			list_event(list, t, s,
				   json_count_or(s->evidence, "capture/trigger/monotonic_ns", 0),
				   path_format("a watch fired: %s",
					       json_text_or(s->evidence,
							    "capture/trigger/condition", "?"))
					   .text);
		list_longest(list, t, s, "trace/operations", "operation ", "id");
		list_longest(list, t, s, "trace/slowest_calls", "", "name");
		list_longest(list, t, s, "trace/longest_waits", "waiting for a CPU", "");
	}
	for (size_t i = 0; i < MIN(t->messages.len, SPANS_LISTED); i++) {
		const struct message *m = &t->messages.items[i];
		list_event(list, t, m->from, m->send->start_ns,
			   trace_span_name(NULL, m->send).text);
		list_event(list, t, m->to, m->receive->start_ns,
			   trace_span_name(NULL, m->receive).text);
	}
	ignore_result(json_sort(list, "time"));
	return list;
}
