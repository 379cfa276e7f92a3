#include "collector/pipeline/debug_files.h"

#include "analysis/examiner/objects.h"
#include "bundle/elf/debug_link.h"
#include "collector/pipeline/split_files.h"

struct search {
	struct debug_search on;
	enum debug_kind kind;
	struct build_id id; /* what the file must have; if that is empty, `crc` */
	uint32_t crc;
	bool is_found;
	struct path found_at;
	struct debug_links links; /* of the module, or else of the file that was found last */
};

static struct path by_build_id(const struct build_id *id)
{
	return path_format(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id->hex, id->hex + 2);
}

static void try_path(struct search *s, struct path path, enum last_link last)
{
	SCOPED(helper_file) f = { 0 };
	struct debug_links links;

	if (s->is_found || strcmp(path.text, s->on.module->path) == 0 ||
	    !debug_search_open(&s->on, path.text, last, &f))
		return;
	if (!examiner_read_debug_links(s->on.examiner, examined_file_of(&f), &links, ERR_IGNORED) ||
	    (*s->id.hex ? strcmp(links.id.hex, s->id.hex) != 0
			: !debug_link_matches(helper_file_reader(&f), f.id.size, s->crc))) {
		debug_search_reject(&s->on, path.text);
		return;
	}
	s->is_found = true;
	s->found_at = path;
	s->links = links;
	debug_search_keep(&s->on, s->kind, *s->id.hex ? by_build_id(&s->id).text : path.text, &f);
}

static void find_own_file(struct search *s)
{
	const struct path folder = path_folder(s->on.module->path);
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

	s->kind = DEBUG_SHARED;
	s->is_found = false;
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
	struct search s = {
		{ x, all, m, ev }, DEBUG_OWN, m->build_id, .found_at = path_format("%s", m->path)
	};

	if (m->has_sought_debug_files || all->root <= 0 || m->in_memory)
		return;
	m->has_sought_debug_files = true;
	if (!examiner_read_debug_links(x, examined_file_of(&m->file), &s.links, ERR_IGNORED))
		return;
	if (!(s.links.content & HAS_DWARF))
		find_own_file(&s);
	const struct helper_file *dwarf =
		m->debug_files.len > 0 ? &m->debug_files.items[0].file : &m->file;
	const struct examined_file skeletons = examined_file_of(dwarf);
	const struct path skeletons_path = s.found_at;
	const bool may_be_split = s.links.content & HAS_ADDRESS_TABLE;
	if (*s.links.shared_id.hex)
		find_shared_file(&s);
	if (may_be_split)
		split_files_find(&s.on, skeletons, skeletons_path.text);
}
