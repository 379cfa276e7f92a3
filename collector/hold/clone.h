/* Holding a copy-on-write clone of a process, while the process itself runs on. */
#pragma once

#include "capture/memory/copier.h"
#include "collector/hold/stop.h"

struct clone_hold {
	struct tracer *tracer;
	pid_t original;
	struct process clone;
	const struct mappings *map;
	struct side_copy copied; /* what a clone does not freeze, or lacks */
	bool has_copies;
};

void clone_hold_release(struct clone_hold *c);

/*
 * Turns the active hold of `stop`, whose tracer was told to make a clone, into a hold of that
 * clone for at most `limit_ns`, and resumes the process. `map` is the one that the hold's memory
 * borrows. After a failure the process is still stopped, and `hold` is as it was.
 */
MUST_USE bool clone_hold_begin(struct clone_hold *c, struct stop_hold *stop, struct mappings *map,
			       uint64_t limit_ns, struct hold *hold, struct err *e);
