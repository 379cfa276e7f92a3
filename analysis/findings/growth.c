/* A metric that the flight recorder saw climbing towards its limit. */
#include "analysis/findings/add.h"
#include "analysis/findings/finders.h"
#include "analysis/time/series.h"

enum { POINTS_MIN = 8 };
#define FIT_MIN 0.9
/* A share of the limit. A smaller rise cannot be told from a cache that is warming up. */
#define RISE_MIN 0.05
#define HORIZON_S (24.0 * 3600)

struct limited_metric {
	enum metric metric;
	const char *title;
	double limit;
};

static bool has_levelled_off(const struct series *s, size_t count, struct trend overall)
{
	return series_trend(s, MAX(count / 4, POINTS_MIN / 2)).per_second < overall.per_second / 4;
}

/* Returns whether the last `count` points made a finding. */
static bool find_in_last(struct evidence *ev, const struct limited_metric *m,
			 const struct series *s, size_t count)
{
	const struct point first = s->items[s->len - count], last = s->items[s->len - 1];
	const struct trend trend = series_trend(s, count);
	const double span_s = last.seconds - first.seconds;

	if (span_s <= 0 || trend.fit < FIT_MIN || trend.per_second * span_s < RISE_MIN * m->limit ||
	    has_levelled_off(s, count, trend))
		return false;
	const double left_s = MAX(m->limit - last.value, 0) / trend.per_second;
	if (left_s > HORIZON_S)
		return false;
	const struct figures figures = { .metric = metric_key(m->metric),
					 .samples = number_of(count),
					 .per_s = real_of(trend.per_second),
					 .fit = real_of(trend.fit),
					 .limit = real_of(m->limit),
					 .limit_in_s = real_of(left_s) };
	finding_add(
		ev, FINDING_STEADY_GROWTH, &figures,
		"a cache levels off and a leak does not: take two snapshots, and 'inquest "
		"diff' shows what grows",
		"%s grew steadily from %s to %s over %s; at that rate the limit is reached in %s",
		m->title, metric_phrase(m->metric, first.value).text,
		metric_phrase(m->metric, last.value).text, seconds_phrase(span_s).text,
		seconds_phrase(left_s).text);
	return true;
}

/* Looks at the whole history, then at ever more recent halves: a leak may have begun late. */
static void find_growth_of(struct evidence *ev, const struct limited_metric *m)
{
	SCOPED(series) s = { 0 };

	if (m->limit <= 0 || !series_read(ev, m->metric, &s))
		return;
	for (size_t count = s.len; count >= POINTS_MIN; count /= 2)
		if (find_in_last(ev, m, &s, count))
			return;
}

void find_steady_growth(struct evidence *ev)
{
	const struct limited_metric metrics[] = {
		{ METRIC_MEMORY_SHARE, "memory, as a share of its limit,", 100 },
		{ METRIC_FDS, "the number of descriptors",
		  (double)number_or(ev->process.limits.of[LIMIT_OPEN_FILES].soft, 0) },
		{ METRIC_THREADS, "the number of tasks",
		  (double)number_or(ev->cgroup.limits.pids.max, 0) },
	};

	ARRAY_EACH(metric, metrics)
		find_growth_of(ev, metric);
}
