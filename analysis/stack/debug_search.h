/* Debug files that a bundle lacks: from folders of the analyst's, or from debuginfod. */
#pragma once

#include "analysis/examiner/objects.h"
#include "base/sys/io.h"
#include "bundle/elf/build_id.h"

/*
 * Sets `out`, whose descriptor the caller then owns, to a file that has this build ID and DWARF,
 * if there is one. `name` is a file name that it may have. The network is used only if
 * DEBUGINFOD_URLS is set.
 */
void debug_search(struct examiner *x, const char *build_id, const char *name,
		  const struct strings *folders, struct examined_file *out);
