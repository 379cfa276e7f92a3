#include "bundle/evidence/metrics.h"

#include <stdio.h>

static const struct metric_info metrics[METRIC_COUNT] = {
	[METRIC_CPU] = { "cpu", "CPU", UNIT_PERCENT },
	[METRIC_THROTTLED] = { "cpu.throttled", "throttled", UNIT_PERCENT },
	[METRIC_CPU_PRESSURE] = { "cpu.pressure", "CPU stall", UNIT_PERCENT },
	[METRIC_MEMORY_PRESSURE] = { "memory.pressure", "memory stall", UNIT_PERCENT },
	[METRIC_IO_PRESSURE] = { "io.pressure", "I/O stall", UNIT_PERCENT },
	[METRIC_MEMORY] = { "memory", "memory", UNIT_BYTES },
	[METRIC_MEMORY_SHARE] = { "memory", "of its limit", UNIT_PERCENT },
	[METRIC_FDS] = { "fds", "fds", UNIT_COUNT },
	[METRIC_THREADS] = { "threads", "threads", UNIT_COUNT },
	[METRIC_BLOCKED] = { "blocked", "blocked", UNIT_SECONDS },
};

const struct metric_info *metric_of(enum metric m)
{
	return &metrics[m];
}

struct phrase metric_phrase(enum metric m, double value)
{
	const double bounded = value > 0 ? MIN(value, 1e18) : 0;
	struct phrase phrase;

	if (metrics[m].unit == UNIT_BYTES)
		return size_phrase((uint64_t)bounded);
	snprintf(phrase.text, sizeof phrase.text,
		 bounded >= 10 || bounded == (double)(uint64_t)bounded ? "%.0f%s" : "%.1f%s",
		 bounded,
		 metrics[m].unit == UNIT_PERCENT   ? "%"
		 : metrics[m].unit == UNIT_SECONDS ? "s"
						   : "");
	return phrase;
}

const char *metric_key(enum metric m)
{
#define KEY(id, key) [id] = (key)
	static const char *const keys[METRIC_COUNT] = { METRIC_KEYS(KEY) };
#undef KEY

	return keys[m];
}
