/* Holding a copy of a process that was made while it ran, and completed in one short stop. */
#pragma once

#include "capture/memory/precopy.h"
#include "collector/hold/stop.h"

/* The caller sets the first two members. */
struct precopy_hold {
	struct injection_site site;
	struct progress *progress; /* or NULL */
	struct precopy precopy;
	struct stop_hold stop; /* the last one, which has the registers */
	uint64_t held_ns;      /* by all stops together, also after a failure */
};

void precopy_hold_release(struct precopy_hold *p);

/* Makes the checks that need no stop. The error says why a pre-copy would not be right. */
MUST_USE bool precopy_hold_prepare(struct precopy_hold *p, struct hold *hold, struct err *e);
/*
 * Fills `copy` within `limit_ns`, and begins `hold`, whose memory is open and borrows `map`. After
 * a failure the process runs as it did before, and `map` is of no use.
 */
MUST_USE bool precopy_hold_begin(struct precopy_hold *p, struct page_copy *copy,
				 struct mappings *map, uint64_t limit_ns, struct hold *hold,
				 struct err *e);
