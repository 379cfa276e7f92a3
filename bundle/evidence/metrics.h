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

/* The key that each metric has in `history`. The schema needs these at compile time. */
// clang-format off
#define METRIC_KEYS(EACH) \
	EACH(METRIC_CPU, "cpu_percent"), \
	EACH(METRIC_THROTTLED, "cpu_throttled_percent"), \
	EACH(METRIC_CPU_PRESSURE, "cpu_pressure_percent"), \
	EACH(METRIC_MEMORY_PRESSURE, "memory_pressure_percent"), \
	EACH(METRIC_IO_PRESSURE, "io_pressure_percent"), \
	EACH(METRIC_MEMORY, "memory_bytes"), \
	EACH(METRIC_MEMORY_SHARE, "memory_of_limit_percent"), \
	EACH(METRIC_FDS, "fds"), \
	EACH(METRIC_THREADS, "threads"), \
	EACH(METRIC_BLOCKED, "blocked_s")
// clang-format on

enum metric_unit { UNIT_PERCENT, UNIT_BYTES, UNIT_COUNT, UNIT_SECONDS };

struct metric_info {
	const char *name; /* in a condition */

	const char *title;
	enum metric_unit unit;
};

const struct metric_info *metric_of(enum metric m);
const char *metric_key(enum metric m);
struct phrase metric_phrase(enum metric m, double value);

/* Rates are over the time since the sample before. What is not known is NAN. */
struct sample {
	uint64_t monotonic_ns;
	float values[METRIC_COUNT];
};
