/* The core of a bundle, opened for the examiner. */
#pragma once

#include "analyst/symbols/module_files.h"
#include "base/data/read_cache.h"
#include "bundle/elf/core.h"
#include "bundle/elf/notes.h"

/* It points into itself, so it must not be moved. */
struct stored_core {
	struct part_file file;
	struct read_cache cache;
	struct core_layout layout;
	struct core_notes notes;
	struct core_memory memory;
};

void stored_core_release(struct stored_core *c);
/* Also tells the process of `files` its machine, and where it has code. */
MUST_USE bool stored_core_open(struct stored_core *c, struct module_files *files, struct err *e);
