/* Turning events into spans. */
#pragma once

#include "bundle/spans.h"
#include "capture/events/events.h"

/* Sorts `all` in place. A thread's first and last states reach to the ends of the interval. */
MUST_USE bool events_pair(struct events *all, uint64_t start_ns, uint64_t end_ns,
			  struct time_spans *out, struct err *e);
