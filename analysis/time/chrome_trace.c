#include "analysis/time/chrome_trace.h"

#include "analysis/stack/frame_text.h"
#include "analysis/time/series.h"
#include "analysis/time/timeline_account.h"
#include "analysis/time/trace.h"
#include "base/data/json.h"

/*
 * A thread's states, calls and probes overlap, so each has a track of its own. These are added to
 * the thread's id, which is below 2^22.
 */
enum { STATE_TRACKS = 1 << 23, PROBE_TRACKS = 1 << 24 };

struct writer {
	struct buf *out;
	const struct timeline *timeline;
	uint64_t origin_ns; /* a double could not hold microseconds since 1970 to the nanosecond */
	size_t event_count;
};

/* The format's letters for the kinds of event. */
enum phase {
	PHASE_METADATA = 'M',
	PHASE_INSTANT = 'i',
	PHASE_COUNTER = 'C',
	PHASE_COMPLETE = 'X',
	PHASE_ASYNC_BEGIN = 'b',
	PHASE_ASYNC_END = 'e',
	PHASE_FLOW_START = 's',
	PHASE_FLOW_END = 'f',
};

/* What every event has. */
struct event {
	enum phase phase;
	const char *name;
	uint64_t track, monotonic_ns;
};

static json_t *microseconds(uint64_t ns)
{
	return json_real((double)ns / 1000);
}

/* Takes `extra`, an object with the keys that are special to the phase. */
static void emit(struct writer *w, const struct lane *lane, struct event event, json_t *extra)
{
	const uint64_t moment_ns = timeline_moment(w->timeline, lane, event.monotonic_ns);
	json_auto_t *object = extra;

	json_put(object, "ph", json_sprintf("%c", event.phase));
	json_put(object, "name", json_bytes(span_of(event.name)));
	/* Processes are numbered by bundle, since two hosts can have the same PID. */
	json_put_count(object, "pid", (uint64_t)(lane - w->timeline->lanes.items) + 1);
	json_put_count(object, "tid", event.track);
	json_put(object, "ts", microseconds(subtract_capped(moment_ns, w->origin_ns)));
	buf_add_text(w->out, w->event_count++ > 0 ? "," : "");
	json_format(w->out, object, JSON_COMPACT | JSON_ENSURE_ASCII);
}

static json_t *name_argument(const struct buf *name)
{
	return json_pack("{s:{s:o}}", "args", "name", json_bytes(buf_span(name)));
}

static void emit_names(struct writer *w, const struct lane *lane)
{
	static const struct {
		uint64_t first;
		const char *suffix;
	} tracks[] = { { 0, "" }, { STATE_TRACKS, ", state" }, { PROBE_TRACKS, ", probes" } };
	const struct evidence *ev = &lane->evidence;
	SCOPED(buf) name = { 0 };

	buf_printf(&name, "%s (pid %lu) on %s", text_or(ev->process.comm, "?"),
		   number_or(ev->process.pid, 0), text_or(ev->host.hostname, "?"));
	emit(w, lane, (struct event){ PHASE_METADATA, "process_name" }, name_argument(&name));
	VEC_EACH(thread, &ev->threads)
		ARRAY_EACH(track, tracks) {
			buf_truncate(&name, 0);
			thread_text(&name, thread->tid, thread->name);
			buf_add_text(&name, track->suffix);
			emit(w, lane,
			     (struct event){ PHASE_METADATA, "thread_name",
					     track->first + thread->tid },
			     name_argument(&name));
		}
}

static void emit_capture(struct writer *w, const struct lane *lane)
{
	const struct evidence *ev = &lane->evidence;
	const struct trigger *trigger = &ev->capture.trigger;
	const uint64_t pid = number_or(ev->process.pid, 0);
	SCOPED(buf) headline = { 0 };

	capture_headline(&headline, ev);
	emit(w, lane,
	     (struct event){ PHASE_INSTANT, buf_text(&headline), pid,
			     number_or(ev->time.monotonic_ns, 0) },
	     json_pack("{s:s,s:s,s:{s:o?}}", "s", "p", "cat", "capture", "args", "bundle",
		       ev->id ? json_bytes(span_of(ev->id)) : NULL));
	if (trigger->condition)
		emit(w, lane,
		     (struct event){ PHASE_INSTANT, trigger->condition, pid,
				     number_or(trigger->monotonic_ns, 0) },
		     json_pack("{s:s,s:s}", "s", "p", "cat", "trigger"));
}

static void emit_counter(struct writer *w, const struct lane *lane, enum metric m)
{
	const struct history *history = &lane->evidence.history;

	for (size_t i = 0; i < history->series.of[m].len; i++) {
		json_t *value = NULL;
		if (!shape_write(&scalar_shapes[SHAPE_REAL], &history->series.of[m].items[i],
				 &value))
			w->out->failed = true;
		if (value)
			emit(w, lane,
			     (struct event){ PHASE_COUNTER, metric_key(m), 0,
					     history_time_ns(history, i) },
			     json_pack("{s:{s:o}}", "args", "value", value));
	}
}

static uint64_t track_of(const struct time_span *s)
{
	if (span_is_state(s))
		return (uint64_t)s->tid + STATE_TRACKS;
	return (uint64_t)s->tid + (s->kind == SPAN_PROBE ? PROBE_TRACKS : 0);
}

static void emit_span(struct writer *w, const struct lane *lane, const struct time_span *s)
{
	json_t *extra = json_pack("{s:s}", "cat", span_kind_name(s->kind));
	SCOPED(buf) name = { 0 };

	trace_span_name(&name, &lane->evidence, s);
	if (s->kind == SPAN_OPERATION) {
		json_put(extra, "id2", json_pack("{s:o}", "local", json_address(s->value)));
		emit(w, lane,
		     (struct event){ PHASE_ASYNC_BEGIN, buf_text(&name), track_of(s), s->start_ns },
		     json_copy(extra));
		emit(w, lane,
		     (struct event){ PHASE_ASYNC_END, buf_text(&name), track_of(s), s->end_ns },
		     extra);
		return;
	}
	json_put(extra, "dur", microseconds(s->end_ns - s->start_ns));
	if (s->kind == SPAN_RUNNABLE && s->value != 0)
		json_put_count(json_child(extra, "args"), "woken_by", s->value);
	if (s->error != 0)
		json_put_count(json_child(extra, "args"), "errno", s->error);
	emit(w, lane, (struct event){ PHASE_COMPLETE, buf_text(&name), track_of(s), s->start_ns },
	     extra);
}

static void emit_message(struct writer *w, const struct message *m)
{
	const json_int_t id = m - w->timeline->messages.items;

	emit(w, m->from,
	     (struct event){ PHASE_FLOW_START, "message", m->send->tid, m->send->start_ns },
	     json_pack("{s:s,s:I}", "cat", "message", "id", id));
	emit(w, m->to,
	     (struct event){ PHASE_FLOW_END, "message", m->receive->tid, m->receive->start_ns },
	     json_pack("{s:s,s:I,s:s}", "cat", "message", "id", id, "bp", "e"));
}

static uint64_t first_moment(const struct timeline *t)
{
	uint64_t first = UINT64_MAX;

	VEC_EACH(lane, &t->lanes) {
		const struct evidence *ev = &lane->evidence;
		uint64_t ns = MIN(number_or(ev->time.monotonic_ns, 0),
				  number_or(ev->capture.trigger.monotonic_ns, UINT64_MAX));
		if (ev->history.monotonic_ns.len > 0)
			ns = MIN(ns, history_time_ns(&ev->history, 0));
		VEC_EACH(s, &lane->spans)
			ns = MIN(ns, s->start_ns);
		first = MIN(first, timeline_moment(t, lane, ns));
	}
	return first;
}

static void add_account(const struct writer *w)
{
	const struct phrase origin = moment_phrase(w->origin_ns);
	SCOPED(timeline_account) account = { .origin = origin.text };
	json_auto_t *object = NULL;

	if (!timeline_describe_clocks(w->timeline, &account, ERR_IGNORED) ||
	    !shape_write(&timeline_account_shape, &account, &object))
		w->out->failed = true;
	json_format(w->out, object, JSON_COMPACT | JSON_ENSURE_ASCII);
}

void chrome_trace_format(struct buf *out, const struct timeline *t)
{
	struct writer w = { .out = out, .timeline = t, .origin_ns = first_moment(t) };

	buf_add_text(out, "{\"otherData\":");
	add_account(&w);
	buf_add_text(out, ",\"traceEvents\":[\n");
	VEC_EACH(lane, &t->lanes) {
		emit_names(&w, lane);
		emit_capture(&w, lane);
		for (enum metric m = 0; m < METRIC_COUNT; m++)
			emit_counter(&w, lane, m);
		VEC_EACH(s, &lane->spans)
			emit_span(&w, lane, s);
	}
	VEC_EACH(m, &t->messages)
		emit_message(&w, m);
	buf_add_text(out, "]}\n");
}
