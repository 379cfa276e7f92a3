/* Choosing whose files to keep, where a process has more modules than we can keep open. */
#pragma once

#include "capture/memory/saved_pages.h"
#include "capture/modules/modules.h"

/*
 * Sets `is_left_out`, and adds a gap, if there are too many. The program comes first, and then the
 * modules that the threads' registers and saved stacks point into.
 */
void modules_choose(struct modules *all, const struct arch *arch, const struct core_notes *notes,
		    const struct saved_pages *stacks, struct evidence *ev);
