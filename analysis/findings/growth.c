/* What the flight recorder saw climbing towards a limit. */
#include "analysis/findings/findings.h"

#include "analysis/time/series.h"

enum { POINTS_MIN = 8 };
#define FIT_MIN 0.9
/* Of the limit: less than this is not told from the warming of a cache. */
#define RISE_MIN 0.05
#define HORIZON_S (24.0 * 3600)

/* Looks at the whole history, then at ever more recent halves: the leak may have begun late. */
static void find_growth(json_t *evidence, enum metric m, const char *what, double limit)
{
	SCOPED(series) s = { 0 };

	if (limit <= 0 || !series_read(evidence, m, &s))
		return;
	for (size_t count = s.len; count >= POINTS_MIN; count /= 2) {
		const struct point first = s.items[s.len - count], last = s.items[s.len - 1];
		const struct trend trend = series_trend(&s, count);
		const double span_s = last.seconds - first.seconds;
		if (span_s <= 0 || trend.fit < FIT_MIN ||
		    trend.per_second * span_s < RISE_MIN * limit ||
		    series_trend(&s, MAX(count / 4, POINTS_MIN / 2)).per_second <
			    trend.per_second / 4) /* it has levelled off */
			continue;
		const double left_s = MAX(limit - last.value, 0) / trend.per_second;
		if (left_s > HORIZON_S)
			continue;
		json_t *figures = finding_add(
			evidence, "steady-growth",
			"a cache levels off and a leak does not: take two snapshots, and 'inquest "
			"diff' shows what grows",
			"%s grew steadily from %s to %s over %s; at that rate the limit is reached "
			"in %s",
			what, metric_phrase(m, first.value).text, metric_phrase(m, last.value).text,
			duration_phrase((uint64_t)(span_s * (double)SECOND)).text,
			duration_phrase((uint64_t)(left_s * (double)SECOND)).text);
		json_object_update_new(
			figures, json_pack("{s:s,s:I,s:f,s:f,s:f,s:f}", "metric", metric_key(m),
					   "samples", (json_int_t)count, "per_s", trend.per_second,
					   "fit", trend.fit, "limit", limit, "limit_in_s", left_s));
		return;
	}
}

void findings_of_history(json_t *evidence)
{
	find_growth(evidence, METRIC_MEMORY_SHARE, "memory, as a share of its limit,", 100);
	find_growth(evidence, METRIC_FDS, "the number of descriptors",
		    (double)json_count_or(evidence, "process/limits/open_files/soft", 0));
	find_growth(evidence, METRIC_THREADS, "the number of tasks",
		    (double)json_count_or(evidence, "cgroup/limits/pids/max", 0));
}
