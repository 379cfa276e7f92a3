#include "analysis/summary/time.h"

#include "analysis/stack/frame_text.h"
#include "analysis/tables/ranking.h"
#include "analysis/time/pressure.h"
#include "analysis/time/profile.h"
#include "analysis/time/series.h"
#include "analysis/time/shares.h"
#include "analysis/time/trace.h"

enum { THREADS_SHOWN = 3, SYSCALLS_SHOWN = 3, FUNCTIONS_SHOWN = 5, SPARKLINE_WIDTH = 20 };

static void add_thread_time(struct summary *s, const struct thread_time *time,
			    struct number duration_ns)
{
	SCOPED(buf) who = { 0 };

	thread_text(&who, time->tid, time->name);
	summary_add(s, "thread %s: %lu%% on a CPU, %lu%% waiting for one, %lu%% asleep%s%s",
		    buf_text(&who), number_percent(time->grown.on_cpu_ns, duration_ns),
		    number_percent(time->grown.runnable_ns, duration_ns),
		    number_percent(time->asleep_ns, duration_ns),
		    time->asleep_in ? ", last in " : "", text_or(time->asleep_in, ""));
}

void summary_add_interval(struct summary *s, const struct evidence *ev)
{
	const struct interval *interval = &ev->interval;
	const uint64_t duration_ns = number_or(interval->duration_ns, 0);
	const struct number idle_percent = host_idle_percent(interval);
	struct ranking busiest = RANKING(THREADS_SHOWN);

	if (duration_ns == 0)
		return;
	summary_begin(s, SECTION_INTERVAL, "Time");
	if (idle_percent.is_known)
		summary_add(s, "over %s, in which the host was %lu%% idle:",
			    duration_phrase(duration_ns).text, idle_percent.value);
	for (size_t i = 0; i < interval->threads.len; i++)
		ranking_offer(&busiest, i, thread_awake_ns(&interval->threads.items[i]));
	VEC_EACH(ranked, &busiest)
		if (ranked == busiest.items || percent_of(ranked->weight, duration_ns) > 0)
			add_thread_time(s, &interval->threads.items[ranked->place],
					interval->duration_ns);
}

void summary_add_pressure(struct summary *s, const struct evidence *ev)
{
	static const char *const titles[RESOURCE_COUNT] = {
		[RESOURCE_MEMORY] = "memory", [RESOURCE_IO] = "I/O"
	};

	summary_begin(s, SECTION_PRESSURE, "Context");
	VEC_EACH(finding, &ev->findings)
		if (finding->id == FINDING_MEMORY_PRESSURE || finding->id == FINDING_IO_PRESSURE)
			return;
	for (enum resource resource = RESOURCE_MEMORY; resource < RESOURCE_COUNT; resource++) {
		const struct stall_share share = stall_share_of(ev, resource);
		if (share.percent >= STALLED_PERCENT)
			summary_add(s,
				    "some task %s was stalled on %s for %lu%% of %s; nothing shows "
				    "that it was this one",
				    share.scope == SCOPE_CGROUP ? "in its cgroup" : "on the host",
				    titles[resource], share.percent, share.period.text);
	}
}

void summary_add_profile(struct summary *s, const struct evidence *ev)
{
	const struct profile *profile = &ev->profile;
	const uint64_t samples = number_or(profile->samples, 0);
	const uint64_t cycles = number_or(profile->counters.cycles, 0);

	if (!evidence_has_profile(ev))
		return;
	summary_begin(s, SECTION_PROFILE, "Profile");
	summary_add(s, "%lu samples at %lu Hz%s, %lu lost; it cost us %.0fms of CPU", samples,
		    number_or(profile->rate_hz, 0),
		    profile->kernel_time.value ? "" : " (none in the kernel)",
		    number_or(profile->lost, 0), profile->cpu_ms.value);
	for (size_t i = 0; i < MIN(profile->top.len, FUNCTIONS_SHOWN); i++)
		summary_add(s, "%3lu%%  %s", percent_of(profile->top.items[i].samples, samples),
			    text_or(profile->top.items[i].function, "?"));
	if (cycles > 0)
		summary_add(s, "%.2f instructions a cycle",
			    (double)number_or(profile->counters.instructions, 0) / (double)cycles);
}

static void add_syscall(struct summary *s, const struct syscall_total *call)
{
	summary_add(s, "%s: %lu calls, %lu failed, %s in all, %s at most", text_or(call->name, "?"),
		    call->count, call->errors, duration_phrase(call->total_ns).text,
		    duration_phrase(call->max_ns).text);
}

static void add_probe(struct summary *s, const struct probe_info *probe)
{
	SCOPED(buf) times = { 0 };

	if (probe->timed.value > 0)
		buf_printf(&times, ", %s on average, %s at most",
			   duration_phrase(probe->total_ns.value / probe->timed.value).text,
			   duration_phrase(probe->max_ns.value).text);
	if (probe->count.is_known)
		summary_add(s, "%s: %lu calls%s", text_or(probe->symbol, "?"),
			    number_or(probe->count, 0), buf_text(&times));
}

static void add_slowest_operation(struct summary *s, const struct trace *trace)
{
	const struct episode *slowest = trace->operations.items;

	if (trace->operations.len == 0 || !slowest->time.on_cpu_ns.is_known)
		return;
	summary_add(s,
		    "of %lu operations the slowest, %s, took %s: %s on a CPU, %s waiting for one, "
		    "%s asleep",
		    trace->operation_count.value, text_or(slowest->id, "?"),
		    duration_phrase(slowest->duration_ns).text,
		    duration_phrase(slowest->time.on_cpu_ns.value).text,
		    duration_phrase(slowest->time.runnable_ns.value).text,
		    duration_phrase(slowest->time.asleep_ns.value).text);
}

void summary_add_trace(struct summary *s, const struct evidence *ev)
{
	const struct trace *trace = &ev->trace;

	if (!evidence_has_trace(ev))
		return;
	summary_begin(s, SECTION_TRACE, "Trace");
	summary_add(s, "%lu events, %lu lost; it cost us %.0fms of CPU",
		    number_or(trace->events, 0), number_or(trace->lost, 0), trace->cpu_ms.value);
	for (size_t i = 0; i < MIN(trace->syscalls.len, SYSCALLS_SHOWN); i++)
		add_syscall(s, &trace->syscalls.items[i]);
	VEC_EACH(probe, &trace->probes)
		add_probe(s, probe);
	if (trace->longest_waits.len > 0)
		summary_add(s, "the longest wait for a CPU was %s, by thread %lu",
			    duration_phrase(trace->longest_waits.items[0].duration_ns).text,
			    trace->longest_waits.items[0].tid);
	add_slowest_operation(s, trace);
}

static void add_series(struct summary *s, enum metric m, const struct series *series)
{
	SCOPED(buf) sparkline = { 0 };

	series_sparkline(&sparkline, series, SPARKLINE_WIDTH);
	summary_add(s, "%-12s %s%*s n %zu, min %s, mean %s, max %s, sd %s", metric_of(m)->title,
		    buf_text(&sparkline), (int)subtract_capped(SPARKLINE_WIDTH, series->len), "",
		    series->len, metric_phrase(m, series->min).text,
		    metric_phrase(m, series->mean).text, metric_phrase(m, series->max).text,
		    metric_phrase(m, series->deviation).text);
}

void summary_add_history(struct summary *s, const struct evidence *ev)
{
	size_t shown = 0;

	summary_begin(s, SECTION_HISTORY, "History");
	for (enum metric m = 0; m < METRIC_COUNT; m++) {
		SCOPED(series) series = { 0 };
		if (!series_read(ev, m, &series) || series.max == 0)
			continue;
		if (shown++ == 0)
			summary_add(s, "of %s, for the %s before", text_or(ev->history.target, "?"),
				    seconds_phrase(-series.items[0].seconds).text);
		add_series(s, m, &series);
	}
}
