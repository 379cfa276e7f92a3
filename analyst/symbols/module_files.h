/* The files of a bundle's modules: from the bundle, else from the analyst, else from debuginfod. */
#pragma once

#include "analysis/examiner/process.h"
#include "analyst/reading.h"
#include "analyst/symbols/supplied.h"

/* It points into itself, so it must not be moved. */
struct module_files {
	struct reading *reading;
	struct evidence *evidence;
	struct supplied supplied;
	struct examined_process
		process;   /* has the modules, and this as the source of their files */
	struct err damage; /* its code is ERR_DAMAGED if a file of the bundle was */

	/* What the binary that was opened last says of its debug files. */
	const struct module_info *latest;
	struct debug_links links;
};

void module_files_release(struct module_files *f);

/* The caller has set `reading`, `evidence` and the paths of `supplied`. */
MUST_USE bool module_files_open(struct module_files *f, struct err *e);
