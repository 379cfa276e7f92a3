/* Finding the cgroups and processes that the watches name. */
#pragma once

#include "collector/config/settings.h"
#include "collector/watch/census.h"
#include "collector/watch/targets.h"

/* Borrowed. Sections of other kinds may be among them. */
struct watches {
	const struct section *items;
	size_t len;
};

/* What one search leaves for the next. */
struct searcher {
	struct census census;
	bool is_overfull; /* it had to leave a target out */
};

void searcher_release(struct searcher *s);

/*
 * Adds the targets that have appeared, and goes on after a failure with one of them. A full search
 * also looks again at every process, and leaves unwanted what the watches no longer name.
 */
MUST_USE bool search_targets(struct searcher *s, struct targets *all, struct watches watches,
			     bool is_full, struct err *e);
/* Adds the targets that the victim belonged to, which may have come and gone between searches. */
MUST_USE bool search_victim(struct targets *all, struct watches watches,
			    const struct oom_victim *victim, struct err *e);
