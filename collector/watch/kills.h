/*
 * Noticing each OOM kill once, from two sources. The kernel's log names the victim, even if its
 * cgroup is gone or was never a target. A target's counter catches the kills that the log leaves
 * out, and is all that we have where we may not read the log.
 */
#pragma once

#include "collector/watch/search.h"

struct kills {
	struct oom_log log;
	uint64_t host_total;
};

void kills_release(struct kills *k);
/* Begins to follow the log, if that is possible. */
void kills_open(struct kills *k);

/* Reads a target's counter, which resets the kernel's notification. */
void kills_count(struct target *t);
/* Reads the counters that may have changed. */
void kills_count_all(struct kills *k, struct targets *all);
/* Makes alarms due for what the log has, and what was counted. It may add targets. */
MUST_USE bool kills_report(struct kills *k, struct targets *all, struct watches watches,
			   struct err *e);
