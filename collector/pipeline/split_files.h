/* Finding the .dwp package, or else the .dwo files, that have the rest of a module's split DWARF.
 */
#pragma once

#include "collector/pipeline/debug_search.h"

/* `skeletons` is the module or its debug file, which is at `path`. Units that are not found are a
 * gap. */
void split_files_find(const struct debug_search *on, struct examined_file skeletons,
		      const char *path);
