/* When a watch fires: "METRIC > VALUE [for DURATION]", "oom-kill" or "every DURATION". */
#pragma once

#include "base/data/vec.h"
#include "bundle/evidence/metrics.h"

enum condition_kind { WHEN_ABOVE, WHEN_BELOW, WHEN_OOM_KILL, WHEN_EVERY };

struct condition {
	enum condition_kind kind;
	enum metric metric; /* for an event, the metric by which a process is chosen */
	double threshold;
	uint64_t duration_ns;
	char text[96];
};

struct conditions {
	struct condition *items;
	size_t len, capacity;
};

void conditions_release(struct conditions *list);
/* Adds the conditions of a line, separated by "or" or commas. Bad syntax is ERR_USAGE. */
MUST_USE bool conditions_parse(struct conditions *list, const char *line, struct err *e);
