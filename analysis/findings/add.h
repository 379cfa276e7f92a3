/* How a finder records a finding. */
#pragma once

#include "bundle/evidence/evidence.h"

/*
 * Appends to `ev->findings`. `next` says how to check the finding. It and all that `figures` points
 * to are borrowed, so they must be static or belong to the evidence. A long summary is cut.
 */
PRINTF(5, 6)
void finding_add(struct evidence *ev, enum finding_id id, const struct figures *figures,
		 const char *next, const char *summary, ...);
