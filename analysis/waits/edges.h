/* Completing the waits of one process from its threads and tasks. */
#pragma once

#include "bundle/evidence/evidence.h"

/* Adds the waits within the process to `waits`, and what could not be seen to `waits_not_checked`.
 */
void waits_complete(struct evidence *ev);
