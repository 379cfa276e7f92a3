/* What the evidence shows. A finding claims no more than its figures, and names a check on itself.
 */
#pragma once

#include "base/data/json.h"

/* Sets `findings`, the likeliest cause first. Call it once the frames have their lines. */
void findings_add(json_t *evidence);

/* For the files that make them. Returns the object for the finding's figures. */
PRINTF(4, 5)
json_t *finding_add(json_t *evidence, const char *id, const char *next, const char *summary, ...);

void findings_of_signal(json_t *evidence);
void findings_of_locks(json_t *evidence);
void findings_of_cpu(json_t *evidence);
void findings_of_limits(json_t *evidence);
void findings_of_history(json_t *evidence);
void findings_of_trace(json_t *evidence);
