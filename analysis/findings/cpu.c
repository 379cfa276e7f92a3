/* Where the threads' time went during the interval. Without one there is no rate to speak of. */
#include "analysis/findings/findings.h"

#include "analysis/stack/fingerprint.h"
#include "analysis/stack/frame_text.h"
#include "base/data/units.h"

#define INTERVAL_MIN (50 * MILLISECOND)
enum { BOUND_PERCENT = 85, STARVED_PERCENT = 30, THROTTLED_PERCENT = 10 };

static const json_t *thread_with(const json_t *evidence, const json_t *sample)
{
	JSON_EACH(thread, json_at(evidence, "threads"))
		if (json_equal(json_at(thread, "tid"), json_at(sample, "tid")))
			return thread;
	return sample;
}

static const json_t *sample_with_most(const json_t *evidence, const char *key)
{
	const json_t *most = NULL;

	JSON_EACH(sample, json_at(evidence, "interval/threads"))
		most = json_count_or(sample, key, 0) > json_count_or(most, key, 0) ? sample : most;
	return most;
}

static json_t *with_time(json_t *figures, const json_t *sample, uint64_t duration)
{
	json_put_count(figures, "interval_ns", duration);
	json_put_from(figures, "tid", sample);
	json_put_from(figures, "on_cpu_ns", sample);
	json_put_from(figures, "runnable_ns", sample);
	return figures;
}

static bool find_throttling(json_t *evidence, uint64_t duration)
{
	const json_t *stat = json_at(evidence, "interval/limiting_cpu");
	const json_t *limit = json_at(evidence, "cgroup/limits/cpu");
	const uint64_t periods = json_count_or(stat, "nr_periods", 0);
	const uint64_t throttled = json_count_or(stat, "nr_throttled", 0);
	const uint64_t throttled_ns = json_count_or(
		stat, "throttled_time", json_count_or(stat, "throttled_usec", 0) * 1000);
	/* The kernel adds up the time of all CPUs, and none is throttled outside such a period. */
	const uint64_t share =
		MIN(percent_of(throttled_ns, duration), percent_of(throttled, periods));
	SCOPED(buf) host = { 0 };
	uint64_t idle = 0;

	if (share < THROTTLED_PERCENT)
		return false;
	if (host_idle_percent(evidence, &idle))
		buf_printf(&host, ", while the host was %lu%% idle", idle);
	json_t *figures = finding_add(evidence, "cpu-throttled",
				      "raise or lift that cgroup's CPU quota, and take another "
				      "snapshot: this finding should be gone",
				      "its CPU quota held it back: throttled for %lu%% of %s, in "
				      "%lu of %lu periods%s; %s may use %.3g CPUs",
				      share, duration_phrase(duration).text, throttled, periods,
				      buf_text(&host), json_text_or(limit, "path", "its cgroup"),
				      (double)json_count_or(limit, "quota_us", 0) /
					      (double)MAX(json_count_or(limit, "period_us", 1), 1));
	json_put_count(figures, "interval_ns", duration);
	json_put_count(figures, "throttled_ns", throttled_ns);
	json_put_count(figures, "throttled_percent", share);
	json_put_count(figures, "periods", periods);
	json_put_count(figures, "throttled_periods", throttled);
	json_put_from_as(figures, "cgroup", limit, "path");
	json_put_from(figures, "quota_us", limit);
	json_put_from(figures, "period_us", limit);
	json_put(figures, "host_idle_percent", host.len > 0 ? json_count(idle) : NULL);
	return true;
}

static void find_starvation(json_t *evidence, uint64_t duration)
{
	const json_t *sample = sample_with_most(evidence, "runnable_ns");
	const uint64_t share = percent_of(json_count_or(sample, "runnable_ns", 0), duration);
	SCOPED(buf) who = { 0 };

	if (share < STARVED_PERCENT)
		return;
	thread_text(&who, thread_with(evidence, sample));
	with_time(finding_add(evidence, "cpu-starved",
			      "see what else runs on its CPUs, and check its affinity, cpuset and "
			      "cpu.weight",
			      "thread %s was ready to run but had no CPU for %lu%% of %s, and no "
			      "quota explains it",
			      buf_text(&who), share, duration_phrase(duration).text),
		  sample, duration);
}

static void find_busy_thread(json_t *evidence, uint64_t duration)
{
	const json_t *sample = sample_with_most(evidence, "on_cpu_ns");
	const json_t *thread = thread_with(evidence, sample);
	const json_t *frames = json_at(thread, "frames");
	const uint64_t share = percent_of(json_count_or(sample, "on_cpu_ns", 0), duration);
	SCOPED(buf) words = { 0 };

	if (share < BOUND_PERCENT)
		return;
	thread_text(&words, thread);
	buf_printf(&words, " was on a CPU for %lu%% of %s", share, duration_phrase(duration).text);
	if (json_array_size(frames) > 0) {
		buf_add_text(&words, "; when stopped it was in ");
		frame_text(&words, json_array_get(frames, frames_first_own(frames, NULL)),
			   FRAME_BRIEF);
	}
	with_time(finding_add(evidence, "cpu-bound",
			      "one stack is one sample: take a few more snapshots, and see whether "
			      "it stays there",
			      "thread %s", buf_text(&words)),
		  sample, duration);
}

void findings_of_cpu(json_t *evidence)
{
	const uint64_t duration = json_count_or(evidence, "interval/duration_ns", 0);

	if (duration < INTERVAL_MIN)
		return;
	if (!find_throttling(evidence, duration))
		find_starvation(evidence, duration);
	find_busy_thread(evidence, duration);
}
