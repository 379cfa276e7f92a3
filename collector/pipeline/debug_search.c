#include "collector/pipeline/debug_search.h"

#include "bundle/elf/header.h"

/* The examiner both names and confirms a file, so we check ourselves that it is at least ELF. */
bool debug_search_open(const struct debug_search *s, const char *path, enum last_link last,
		       struct helper_file *out)
{
	SCOPED(helper_file) f = { 0 };
	struct err e;

	if (!file_helper_open(&s->all->helper, s->all->root, path, last, &f, &e)) {
		if (e.code != ENOENT && e.code != ENOTDIR)
			evidence_gap(s->evidence, GAP_DEBUG_FILE, "%s: %s", path, e.text);
		return false;
	}
	if (f.id.size > MODULE_SIZE_MAX || !elf_starts_at(helper_file_reader(&f), 0)) {
		debug_search_reject(s, path);
		return false;
	}
	*out = TAKE(f);
	return true;
}

void debug_search_reject(const struct debug_search *s, const char *path)
{
	evidence_gap(s->evidence, GAP_DEBUG_FILE, "%s: it does not match %s", path,
		     s->module->path);
}

void debug_search_keep(const struct debug_search *s, enum debug_kind kind, const char *path,
		       struct helper_file *file)
{
	SCOPED_FREE char *name = strdup(path_format("sysroot%s", path).text);

	if (name && VEC_PUSH(&s->module->debug_files, ERR_IGNORED,
			     (struct debug_file){ kind, *file, name })) {
		*file = (struct helper_file){ 0 };
		name = NULL;
	}
}
