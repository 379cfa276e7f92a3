/*
 * A copy of a process's memory that is made while it runs, brought up to date in rounds, and
 * completed while it is stopped. Private anonymous memory is tracked. All else is copied last.
 */
#pragma once

#include "capture/memory/copier.h"
#include "capture/memory/tracking.h"

/* The caller sets `map`, which is the one that the copier's memory borrows, and the copier. */
struct precopy {
	struct mappings *map;
	struct copier copier;
	struct tracking tracking;
	struct mappings first_map; /* when tracking began */
	struct slices fresh;	   /* registered, and never searched */
	bool has_old_flags;	   /* the final map is from before the last stop */
};

/* Ends the tracking, in steps that are short for the process. The copy stays. */
void precopy_release(struct precopy *p);

/* While the process runs. */

/* Whether every mapping is as it was when the map was read, and is tracked if it can be. */
bool precopy_knows_map(const struct precopy *p);
/* After precopy_track: reads the map again. */
MUST_USE bool precopy_read_map(struct precopy *p, struct err *e);
/* Lists in the copier the fresh pages if there are any, or else those that have changed. */
MUST_USE bool precopy_list_round(struct precopy *p, struct err *e);

/* While the process is stopped. */

/* Registers the mappings that are not tracked yet. */
MUST_USE bool precopy_track(struct precopy *p, struct err *e);
/* Makes the copy and the map those of this instant, and marks every mapping MAPPING_COPIED. */
MUST_USE bool precopy_complete(struct precopy *p, uint64_t deadline, struct err *e);

/* Once it runs again: leaves out what it had marked MADV_DONTDUMP since the map was read. */
MUST_USE bool precopy_confirm(struct precopy *p, struct err *e);
