/* What the flight recorder samples, and how `history` in the evidence names it. */
#pragma once

#include "base/data/units.h"

enum metric {
	METRIC_CPU,
	METRIC_THROTTLED,
	METRIC_CPU_PRESSURE,
	METRIC_MEMORY_PRESSURE,
	METRIC_IO_PRESSURE,
	METRIC_MEMORY,
	METRIC_MEMORY_SHARE,
	METRIC_FDS,
	METRIC_THREADS,
	METRIC_BLOCKED,
	METRIC_COUNT,
};

enum metric_unit { UNIT_PERCENT, UNIT_BYTES, UNIT_COUNT, UNIT_SECONDS };

struct metric_info {
	const char *name; /* in a condition */
	const char *key;  /* in `history.series` */
	const char *title;
	enum metric_unit unit;
};

const struct metric_info *metric_of(enum metric m);
struct phrase metric_phrase(enum metric m, double value);

/* Rates are over the time since the sample before. What is not known is NAN. */
struct sample {
	uint64_t monotonic_ns;
	float values[METRIC_COUNT];
};
