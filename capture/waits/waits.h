/* What a live process waits for in the kernel, and who is at the other end. Nothing is stopped. */
#pragma once

#include "bundle/evidence/evidence.h"
#include "capture/process.h"

/* Sets `waits`, `related` and `waits_not_checked`. `ev` has the threads and the descriptors. */
void survey_waits(struct evidence *ev, const struct process *p);
