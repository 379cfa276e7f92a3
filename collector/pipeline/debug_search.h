/* What every search of the host for a module's debug files does. */
#pragma once

#include "analysis/examiner/examiner.h"
#include "capture/modules/modules.h"

#define DEBUG_ROOT "/usr/lib/debug"

static inline struct examined_file examined_file_of(const struct helper_file *f)
{
	return (struct examined_file){ f->fd, f->id.size, f->start };
}

struct debug_search {
	struct examiner *examiner;
	struct modules *all;
	struct module *module;
	struct evidence *evidence;
};

/* Opens an ELF file. One that is there but will not do is a gap. */
MUST_USE bool debug_search_open(const struct debug_search *s, const char *path, enum last_link last,
				struct helper_file *out);
/* Adds the gap for a file that is another build's. */
void debug_search_reject(const struct debug_search *s, const char *path);
/* Takes `file`, which is to be stored at `path` in the bundle's sysroot. */
void debug_search_keep(const struct debug_search *s, enum debug_kind kind, const char *path,
		       struct helper_file *file);
