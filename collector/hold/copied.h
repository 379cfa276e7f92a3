/* Holding a copy of all a process's memory, which lies on the stage, while the process runs on. */
#pragma once

#include "collector/hold/stop.h"

/*
 * Copies a stopped process at once, before anything else is done with it. `map` is the one that the
 * hold's memory borrows, and is read anew. After a failure, no mapping is marked as copied.
 */
MUST_USE bool copied_hold_fill(struct page_copy *copy, struct mappings *map, struct hold *stopped,
			       struct err *e);
/* Resumes the process, and makes `hold` that of the copy, which must be read within `limit_ns`. */
void copied_hold_begin(struct stop_hold *stop, const struct page_copy *copy, uint64_t limit_ns,
		       struct hold *hold);
