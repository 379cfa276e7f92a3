/*
 * Taking a process that is dumping core, whose notes and layout have come from the kernel. Its
 * pages are fetched through /proc. Between the two steps, its hold may become another.
 */
#pragma once

#include "collector/pipeline/pipeline.h"

/* Takes all that needs the live process. Returns false if the rest of the pipe is needed instead.
 */
bool take_dumping_stacks(struct pipeline *p, const struct process *process, struct hold *hold);
/* Whether the second step can do without the pipe. The error says why not. */
MUST_USE bool take_dumping_check_fetch(const struct pipeline *p, const struct hold *hold,
				       struct err *e);
/* Takes the core. Returns false if the rest of the pipe is needed after all. */
bool take_dumping_core(struct pipeline *p, const struct process *process, struct hold *hold);
