/* One metric of the flight recorder's `history`, as numbers. */
#pragma once

#include "base/data/json.h"
#include "base/data/vec.h"
#include "bundle/evidence/metrics.h"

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
MUST_USE bool series_read(const json_t *evidence, enum metric m, struct series *out);
/* A block character for each of at most `width` stretches, as high as the highest sample in it. */
void series_sparkline(struct buf *out, const struct series *s, size_t width);

/* A straight line through the last `count` points. */
struct trend {
	double per_second;
	double fit; /* the share of their variance that it explains */
};

struct trend series_trend(const struct series *s, size_t count);
/* Sets `history.summary`: each series' `count`, `min`, `mean`, `max` and `standard_deviation`. */
void series_summarise(json_t *evidence);
