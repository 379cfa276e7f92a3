#include "analysis/stack/frame_text.h"
#include "analysis/summary/rows.h"
#include "analysis/time/series.h"

enum { BUSY_SHOWN = 3, TOP_SHOWN = 5, SPARK_WIDTH = 20 };

static uint64_t awake_ns(const json_t *sample)
{
	return json_count_or(sample, "on_cpu_ns", 0) + json_count_or(sample, "runnable_ns", 0);
}

static void add_interval(struct summary *s)
{
	const uint64_t duration = json_count_or(s->evidence, "interval/duration_ns", 0);
	json_auto_t *rest = json_copy(json_at(s->evidence, "interval/threads"));
	uint64_t idle = 0;

	if (duration == 0)
		return;
	s->label = "Time";
	if (host_idle_percent(s->evidence, &idle))
		summary_row(s, "over %s, in which the host was %lu%% idle:",
			    duration_phrase(duration).text, idle);
	for (size_t shown = 0; shown < BUSY_SHOWN && json_array_size(rest) > 0; shown++) {
		size_t most = 0;
		for (size_t i = 1; i < json_array_size(rest); i++)
			most = awake_ns(json_array_get(rest, i)) >
					       awake_ns(json_array_get(rest, most))
				       ? i
				       : most;
		const json_t *sample = json_array_get(rest, most);
		if (shown > 0 && percent_of(awake_ns(sample), duration) == 0)
			break;
		SCOPED(buf) who = { 0 };
		thread_text(&who, sample);
		summary_row(s, "thread %s: %lu%% on a CPU, %lu%% waiting for one, %lu%% asleep%s%s",
			    buf_text(&who),
			    percent_of(json_count_or(sample, "on_cpu_ns", 0), duration),
			    percent_of(json_count_or(sample, "runnable_ns", 0), duration),
			    percent_of(json_count_or(sample, "asleep_ns", 0), duration),
			    json_text(sample, "asleep_in") ? ", last in " : "",
			    json_text_or(sample, "asleep_in", ""));
		json_array_remove(rest, most);
	}
}

static struct phrase duration_at(const json_t *object, const char *key)
{
	return duration_phrase(json_count_or(object, key, 0));
}

static void add_profile(struct summary *s)
{
	const json_t *profile = json_at(s->evidence, "profile");
	const uint64_t samples = json_count_or(profile, "samples", 0),
		       cycles = json_count_or(profile, "counters/cycles", 0);

	if (!profile)
		return;
	s->label = "Profile";
	summary_row(s, "%lu samples at %lu Hz%s, %lu lost; it cost us %.0fms of CPU", samples,
		    json_count_or(profile, "rate_hz", 0),
		    json_is_true(json_at(profile, "kernel_time")) ? "" : " (none in the kernel)",
		    json_count_or(profile, "lost", 0),
		    json_number_value(json_at(profile, "cpu_ms")));
	for (size_t i = 0; i < MIN(json_array_size(json_at(profile, "top")), TOP_SHOWN); i++) {
		const json_t *entry = json_array_get(json_at(profile, "top"), i);
		summary_row(s, "%3lu%%  %s",
			    percent_of(json_count_or(entry, "samples", 0), samples),
			    json_text_or(entry, "function", "?"));
	}
	if (cycles > 0)
		summary_row(s, "%.2f instructions a cycle",
			    (double)json_count_or(profile, "counters/instructions", 0) /
				    (double)cycles);
}

static void add_probe(struct summary *s, const json_t *probe)
{
	const uint64_t timed = json_count_or(probe, "timed", 0);
	SCOPED(buf) times = { 0 };

	if (timed > 0)
		buf_printf(&times, ", %s on average, %s at most",
			   duration_phrase(json_count_or(probe, "total_ns", 0) / timed).text,
			   duration_at(probe, "max_ns").text);
	if (json_at(probe, "count"))
		summary_row(s, "%s: %lu calls%s", json_text_or(probe, "symbol", "?"),
			    json_count_or(probe, "count", 0), buf_text(&times));
}

static void add_trace(struct summary *s)
{
	const json_t *trace = json_at(s->evidence, "trace");
	const json_t *slowest = json_array_get(json_at(trace, "operations"), 0);
	const json_t *wait = json_array_get(json_at(trace, "longest_waits"), 0);

	if (!trace)
		return;
	s->label = "Trace";
	summary_row(s, "%lu events, %lu lost; it cost us %.0fms of CPU",
		    json_count_or(trace, "events", 0), json_count_or(trace, "lost", 0),
		    json_number_value(json_at(trace, "cpu_ms")));
	for (size_t i = 0; i < MIN(json_array_size(json_at(trace, "syscalls")), BUSY_SHOWN); i++) {
		const json_t *call = json_array_get(json_at(trace, "syscalls"), i);
		summary_row(s, "%s: %lu calls, %lu failed, %s in all, %s at most",
			    json_text_or(call, "name", "?"), json_count_or(call, "count", 0),
			    json_count_or(call, "errors", 0), duration_at(call, "total_ns").text,
			    duration_at(call, "max_ns").text);
	}
	JSON_EACH(probe, json_at(trace, "probes"))
		add_probe(s, probe);
	if (wait)
		summary_row(s, "the longest wait for a CPU was %s, by thread %lu",
			    duration_at(wait, "duration_ns").text, json_count_or(wait, "tid", 0));
	if (json_at(slowest, "on_cpu_ns"))
		summary_row(s,
			    "of %lu operations the slowest, %s, took %s: %s on a CPU, %s waiting "
			    "for one, %s asleep",
			    json_count_or(trace, "operation_count", 0),
			    json_text_or(slowest, "id", "?"),
			    duration_at(slowest, "duration_ns").text,
			    duration_at(slowest, "on_cpu_ns").text,
			    duration_at(slowest, "runnable_ns").text,
			    duration_at(slowest, "asleep_ns").text);
}

void summary_add_time(struct summary *s)
{
	add_interval(s);
	add_profile(s);
	add_trace(s);
}

void summary_add_history(struct summary *s)
{
	s->label = "History";
	for (enum metric m = 0; m < METRIC_COUNT; m++) {
		SCOPED(series) series = { 0 };
		SCOPED(buf) line = { 0 };
		if (!series_read(s->evidence, m, &series) || series.max == 0)
			continue;
		if (*s->label)
			summary_row(s, "of %s, for the %s before",
				    json_text_or(s->evidence, "history/target", "?"),
				    duration_phrase((uint64_t)(MAX(-series.items[0].seconds, 0) *
							       (double)SECOND))
					    .text);
		series_sparkline(&line, &series, SPARK_WIDTH);
		summary_row(s, "%-12s %s%*s n %zu, min %s, mean %s, max %s, sd %s",
			    metric_of(m)->title, buf_text(&line),
			    (int)subtract_capped(SPARK_WIDTH, series.len), "", series.len,
			    metric_phrase(m, series.min).text, metric_phrase(m, series.mean).text,
			    metric_phrase(m, series.max).text,
			    metric_phrase(m, series.deviation).text);
	}
}
