#include "analysis/time/series.h"

#include <math.h>

/* Points beyond these are dropped, so that no later conversion to an integer can overflow. */
#define VALUE_MAX 1e18
#define SECONDS_MAX 1e9

void series_release(struct series *s)
{
	VEC_RELEASE(s);
}

bool series_read(const struct evidence *ev, enum metric m, struct series *out)
{
	const double now_ns = (double)number_or(ev->time.monotonic_ns, 0);
	SCOPED(series) s = { .min = VALUE_MAX };

	for (size_t i = 0; i < ev->history.series.of[m].len; i++) {
		const struct real value = ev->history.series.of[m].items[i];
		const double ns = (double)history_time_ns(&ev->history, i) - now_ns;
		const struct point p = { ns / (double)SECOND, value.value };
		if (value.is_known && p.value >= 0 && p.value < VALUE_MAX &&
		    fabs(p.seconds) < SECONDS_MAX && !VEC_PUSH(&s, ERR_IGNORED, p))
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
		/* The scale starts at zero, so that noise does not look like growth. */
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

void series_summarise(struct evidence *ev)
{
	ev->history.summary = (struct history_summary){ 0 };
	for (enum metric m = 0; m < METRIC_COUNT; m++) {
		SCOPED(series) s = { 0 };
		if (series_read(ev, m, &s))
			ev->history.summary.of[m] = (struct series_summary){
				.count = number_of(s.len),
				.min = real_of(s.min),
				.mean = real_of(s.mean),
				.max = real_of(s.max),
				.standard_deviation = real_of(s.deviation),
			};
	}
}
