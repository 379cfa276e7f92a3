/* The waits that are worth telling of, each once, and the gravest first. */
#pragma once

#include "analysis/waits/verdict.h"

struct told_wait {
	enum wait_verdict verdict;
	const struct wait_group *group;
	struct chain_steps steps;
	LIST(struct cycle_step) cycle; /* of a deadlock among the threads of one process */
	uint64_t behind;	       /* how many others wait for one of this chain */
};

struct told_waits {
	LIST_MEMBERS(struct told_wait);
};

/* A wait that is a part of one that was told before is left out. All belongs to the graph's arena.
 */
struct told_waits waits_to_tell(const struct wait_graph *g);
