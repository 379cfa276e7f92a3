#include "collector/pipeline/debug_files.h"

#include <zlib.h>

#include "analysis/examiner/objects.h"
#include "bundle/elf/header.h"

#define DEBUG_ROOT "/usr/lib/debug"

static bool has_crc(struct helper_file *f, uint32_t expected)
{
	SCOPED(buf) bytes = { 0 };
	uLong crc = crc32(0, NULL, 0);
	for (uint64_t at = 0; at < f->id.size; at += bytes.len) {
		buf_truncate(&bytes, 0);
		if (!reader_add(helper_file_reader(f), at, MIN(MIB, f->id.size - at), &bytes,
				ERR_IGNORED))
			return false;
		crc = crc32(crc, bytes.data, (uInt)bytes.len);
	}
	return crc == expected;
}

struct search {
	struct examiner *examiner;
	struct modules *all;
	const struct module *module;
	struct evidence *ev;
	struct build_id id; /* what the file must have; if that is empty, `crc` */
	uint32_t crc;
	struct debug_file *found;
	struct path found_at;
	struct debug_links links; /* of the module, or else of the file that was found last */
};

static struct path by_build_id(const struct build_id *id)
{
	return path_format(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id->hex, id->hex + 2);
}

/* The examiner both names and confirms a file, so we check ourselves that it is at least ELF. */
static void try_path(struct search *s, struct path path, enum last_link last)
{
	SCOPED(helper_file) f = { 0 };
	struct debug_links links;
	struct err e;
	if (s->found->name || strcmp(path.text, s->module->path) == 0)
		return;
	if (!file_helper_open(&s->all->helper, s->all->root, path.text, last, &f, &e)) {
		if (e.code != ENOENT && e.code != ENOTDIR)
			evidence_gap(s->ev, GAP_DEBUG_FILE, "%s: %s", path.text, e.text);
	} else if (f.id.size > MODULE_SIZE_MAX || !elf_starts_at(helper_file_reader(&f), 0) ||
		   !examiner_read_debug_links(s->examiner, examined_file_of(&f), &links, &e) ||
		   (*s->id.hex ? strcmp(links.id.hex, s->id.hex) != 0 : !has_crc(&f, s->crc))) {
		evidence_gap(s->ev, GAP_DEBUG_FILE, "%s: it does not match %s", path.text,
			     s->module->path);
	} else {
		s->found_at = path;
		s->links = links;
		s->found->name = strdup(
			path_format("sysroot%s", *s->id.hex ? by_build_id(&s->id).text : path.text)
				.text);
		s->found->file = TAKE(f);
	}
}

static void find_own_file(struct search *s)
{
	const struct path folder = path_folder(s->module->path);
	const struct path name = path_format("%s", s->links.name);

	s->crc = s->links.crc;
	if (*name.text && !strchr(name.text, '/')) {
		try_path(s, path_format("%s/%s", folder.text, name.text), LINK_REFUSE);
		try_path(s, path_format("%s/.debug/%s", folder.text, name.text), LINK_REFUSE);
		try_path(s, path_format(DEBUG_ROOT "%s/%s", folder.text, name.text), LINK_FOLLOW);
	}
	if (*s->id.hex)
		try_path(s, by_build_id(&s->id), LINK_FOLLOW);
}

/* The file that dwz has moved the DWARF of several modules to. */
static void find_shared_file(struct search *s)
{
	const char *link = s->links.shared_path;

	s->id = s->links.shared_id;
	try_path(s,
		 link[0] == '/' ? path_format("%s", link)
				: path_format("%s/%s", path_folder(s->found_at.text).text, link),
		 LINK_FOLLOW);
	try_path(s, by_build_id(&s->id), LINK_FOLLOW);
}

void debug_files_find(struct examiner *x, struct modules *all, struct module *m,
		      struct evidence *ev)
{
	struct search s = { x,
			    all,
			    m,
			    ev,
			    m->build_id,
			    .found = &m->debug,
			    .found_at = path_format("%s", m->path) };

	if (all->root <= 0 || m->in_memory ||
	    !examiner_read_debug_links(x, examined_file_of(&m->file), &s.links, ERR_IGNORED))
		return;
	if (!s.links.has_dwarf)
		find_own_file(&s);
	s.found = &m->shared_debug;
	if (*s.links.shared_id.hex)
		find_shared_file(&s);
}
