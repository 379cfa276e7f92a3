#include "analysis/time/series.h"

#include <math.h>

#define VALUE_MAX 1e18

void series_release(struct series *s)
{
	VEC_RELEASE(s);
}

bool series_read(const json_t *evidence, enum metric m, struct series *out)
{
	const json_t *values = json_at(json_at(evidence, "history/series"), metric_key(m));
	const json_t *times = json_at(evidence, "history/monotonic_ns");
	const double now = json_number_value(json_at(evidence, "time/monotonic_ns"));
	SCOPED(series) s = { .min = VALUE_MAX };

	for (size_t i = 0; i < json_array_size(values); i++) {
		const struct point p = { (json_number_value(json_array_get(times, i)) - now) /
						 (double)SECOND,
					 json_number_value(json_array_get(values, i)) };
		if (json_is_number(json_array_get(values, i)) && p.value >= 0 &&
		    p.value < VALUE_MAX && fabs(p.seconds) < 1e9 && !VEC_PUSH(&s, ERR_IGNORED, p))
			return false;
	}
	VEC_EACH(p, &s) {
		s.min = MIN(s.min, p->value);
		s.max = MAX(s.max, p->value);
		s.mean += p->value / (double)s.len;
	}
	VEC_EACH(p, &s)
		s.deviation += (p->value - s.mean) * (p->value - s.mean) / (double)s.len;
	s.deviation = sqrt(s.deviation);
	*out = TAKE(s);
	return out->len > 0;
}

void series_sparkline(struct buf *out, const struct series *s, size_t width)
{
	static const char *const blocks[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	const size_t columns = MIN(width, s->len);

	for (size_t column = 0; column < columns; column++) {
		double high = 0;
		for (size_t i = column * s->len / columns; i < (column + 1) * s->len / columns; i++)
			high = MAX(high, s->items[i].value);
		/* From zero, so that a wobble does not look like a climb. */
		buf_add_text(out, blocks[s->max > 0 ? (size_t)(high / s->max * 7 + 0.5) : 0]);
	}
}

struct trend series_trend(const struct series *s, size_t count)
{
	const struct point *first = s->items + s->len - count, *end = s->items + s->len;
	struct point mean = { 0 };
	double xx = 0, xy = 0, yy = 0;

	for (const struct point *p = first; p < end; p++)
		mean = (struct point){ mean.seconds + p->seconds / (double)count,
				       mean.value + p->value / (double)count };
	for (const struct point *p = first; p < end; p++) {
		xx += (p->seconds - mean.seconds) * (p->seconds - mean.seconds);
		xy += (p->seconds - mean.seconds) * (p->value - mean.value);
		yy += (p->value - mean.value) * (p->value - mean.value);
	}
	return xx > 0 && yy > 0 ? (struct trend){ xy / xx, xy * xy / (xx * yy) }
				: (struct trend){ 0 };
}

void series_summarise(json_t *evidence)
{
	for (enum metric m = 0; m < METRIC_COUNT; m++) {
		SCOPED(series) s = { 0 };
		if (series_read(evidence, m, &s))
			json_put(json_child(json_at(evidence, "history"), "summary"), metric_key(m),
				 json_pack("{s:I,s:f,s:f,s:f,s:f}", "count", (json_int_t)s.len,
					   "min", s.min, "mean", s.mean, "max", s.max,
					   "standard_deviation", s.deviation));
	}
}
