/*
 * Holding only the address space of a crashed process, while the kernel reaps the process and its
 * supervisor starts another.
 */
#pragma once

#include <stdatomic.h>

#include "capture/memory/copier.h"
#include "capture/memory/mm_reference.h"
#include "collector/hold/pipe.h"

/*
 * The memory stays charged to the process's cgroup. A guard thread gives it up at the deadline, or
 * as soon as that cgroup, an ancestor or the host runs short, whatever else we are waiting for.
 */
struct retained_hold {
	struct pipe_hold *pipe;
	struct live_memory *memory;
	struct mm_reference reference;
	struct side_copy copied; /* what a new process could change */
	uint64_t deadline, least_room_bytes;
	int wake; /* an eventfd that ends the guard */
	pthread_t guard;
	bool has_guard;
	atomic_bool is_given_up;
};

void retained_hold_release(struct retained_hold *r);

/* Whether keeping the address space cannot hinder a restart. The error says how it could. */
MUST_USE bool retained_hold_is_harmless(const struct process *p, const struct hold *hold,
					struct err *e);
/*
 * Turns the active hold of `pipe` into a hold of the memory alone, and lets the process go. `map`
 * is the one that the hold's memory borrows. After a failure, `hold` is as it was.
 */
MUST_USE bool retained_hold_begin(struct retained_hold *r, struct pipe_hold *pipe,
				  struct mappings *map, struct hold *hold, struct err *e);
