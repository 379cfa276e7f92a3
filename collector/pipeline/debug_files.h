/* Finding the separate debug files that the host has for a module. */
#pragma once

#include "collector/pipeline/debug_search.h"

/* For an open module. Sets its `debug_files`, the first time; a file that does not match is a gap.
 */
void debug_files_find(struct examiner *x, struct modules *all, struct module *m,
		      struct evidence *ev);
