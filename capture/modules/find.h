/*
 * Finding a process's modules as its loader and a debugger do: from ELF headers in memory, the
 * auxiliary vector, the loader's list, and whatever executable mappings of files are left.
 */
#pragma once

#include "capture/memory/saved_pages.h"
#include "capture/modules/modules.h"

/* `all` has its `mappings` and `word`. The first pages of the mapped files are in `memory`. */
MUST_USE bool modules_find(struct modules *all, struct span auxv, struct saved_pages *memory,
			   struct err *e);
