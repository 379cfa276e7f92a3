/* Finding the separate debug files that the host has for a module. */
#pragma once

#include "analysis/examiner/examiner.h"
#include "capture/modules/modules.h"

static inline struct examined_file examined_file_of(const struct helper_file *f)
{
	return (struct examined_file){ f->fd, f->id.size };
}

/* For an open module. Sets its `debug` and `shared_debug`; a file that does not match is a gap. */
void debug_files_find(struct examiner *x, struct modules *all, struct module *m,
		      struct evidence *ev);
