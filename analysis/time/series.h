/* One metric of the flight recorder's `history`, as numbers. */
#pragma once

#include "bundle/evidence/evidence.h"

struct point {
	double seconds; /* before the capture, so negative */
	double value;
};

struct series {
	struct point *items; /* the samples that have the metric, oldest first */
	size_t len, capacity;
	double min, mean, max, deviation;
};

void series_release(struct series *s);
/* False if the history has no such samples. */
MUST_USE bool series_read(const struct evidence *ev, enum metric m, struct series *out);
/* Adds at most `width` block characters, each as high as the highest sample that it covers. */
void series_sparkline(struct buf *out, const struct series *s, size_t width);

/* A straight line through the last `count` points. */
struct trend {
	double per_second;
	double fit; /* the share of the points' variance that the line explains */
};

struct trend series_trend(const struct series *s, size_t count);
/* Replaces `history.summary` with the statistics of each series. */
void series_summarise(struct evidence *ev);

/* When the `n`th sample was taken; 0 if the history has more values than times. */
static inline uint64_t history_time_ns(const struct history *history, size_t n)
{
	return n < history->monotonic_ns.len ? history->monotonic_ns.items[n] : 0;
}

/* For the time between points of a series. A negative time counts as 0. */
static inline struct phrase seconds_phrase(double seconds)
{
	return duration_phrase((uint64_t)(MAX(seconds, 0) * (double)SECOND));
}
