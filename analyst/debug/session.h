/* Running a debugger on a bundle's core, whose plaintext exists only while the debugger runs. */
#pragma once

#include "analyst/reading.h"
#include "base/data/text.h"

struct debug_request {
	const char *program;	    /* one that debugger_check accepts; NULL for gdb */
	const char *scratch_parent; /* where to extract; NULL for a file system in memory */
	const struct strings *debug_dirs;
	char *const *arguments; /* the user's own for the debugger, ending in NULL */
	text_printer *warn;	/* for what the core or the bundle lacks */
};

/*
 * Returns when the debugger has ended, with its wait status. The reading's keys are released before
 * the debugger starts. SIGCHLD, SIGINT, SIGQUIT, SIGTERM and SIGHUP stay blocked afterwards.
 */
MUST_USE bool debug_session_run(struct reading *r, const struct debug_request *request,
				int *wait_status, struct err *e);
