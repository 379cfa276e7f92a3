/* What the evidence shows. A finding claims no more than its figures, and says how to check it. */
#pragma once

#include "bundle/evidence/evidence.h"

/*
 * Replaces `ev->findings`, and puts the likeliest cause first. Call it once the frames have their
 * lines, the waits are complete and the trace is summarised. The evidence's arena records a failed
 * allocation.
 */
void findings_derive(struct evidence *ev);
/* Puts the likeliest cause first. */
void findings_rank(struct evidence *ev);
