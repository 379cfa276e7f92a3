#include "capture/modules/modules.h"

#include <zlib.h>

#include "base/data/units.h"

#define DEBUG_ROOT "/usr/lib/debug"

static bool starts_like_memory(struct helper_file *f, struct span first_page)
{
	SCOPED(buf) start = { 0 };
	first_page = span_slice(first_page, 0, MIN(f->id.size, PAGE_BYTES));
	return first_page.len > 0 &&
	       reader_add(helper_file_reader(f), 0, first_page.len, &start, ERR_IGNORED) &&
	       span_equal(buf_span(&start), first_page);
}

/* A file that was found by name must be shown to be the one that is mapped. */
static bool prove(const struct modules *all, const struct module *m, struct helper_file *f,
		  struct span first_page, struct err *e)
{
	struct build_id id = { 0 };
	if (all->is_live) {
		/* On overlayfs and btrfs the map shows another device than stat does. */
		return (f->id.inode == m->inode &&
			(f->id.device == m->device || starts_like_memory(f, first_page))) ||
		       err_set(e, ESTALE,
			       "another file has taken its place, and only root can reach the one "
			       "that is mapped");
	}
	if (first_page.len == 0)
		return err_set(e, ENODATA,
			       "the core lacks its first page, so no file can be shown to match");
	if (*m->build_id.hex ? object_build_id(helper_file_reader(f), &id, ERR_IGNORED) &&
				       strcmp(id.hex, m->build_id.hex) == 0
			     : starts_like_memory(f, first_page))
		return true;
	return err_set(e, ESTALE, "that file is not the one that the core was made with");
}

static bool open_file(struct modules *all, struct module *m, struct span first_page,
		      struct helper_file *f, struct err *e)
{
	if (m->handle > 0) {
		if (!file_helper_reopen(&all->helper, m->handle, f, e) &&
		    !(e->code == EACCES && (all->may_open_as_root || !all->is_live) &&
		      file_helper_open_as_root(&all->helper, m->handle, f, e)))
			return false;
		return all->is_live || prove(all, m, f, first_page, e) || err_about(e, "--exe");
	}
	if (all->is_live && m->deleted)
		return err_set(e, ENOENT, "it was deleted, and only root can reach it now");
	if (all->root <= 0 || m->path[0] != '/')
		return err_set(e, ENOENT, "we do not know where it is");
	return file_helper_open(&all->helper, all->root, m->path, LINK_FOLLOW, f, e) &&
	       prove(all, m, f, first_page, e);
}

bool module_open(struct modules *all, struct module *m, struct saved_pages *memory,
		 struct untyped_evidence *ev)
{
	if (m->was_opened || m->is_vdso)
		return m->file.fd > 0;
	m->was_opened = true;
	SCOPED(helper_file) f = { 0 };
	struct err e;
	if (open_file(all, m, saved_pages_at(memory, m->start), &f, &e) &&
	    (f.id.size <= MODULE_SIZE_MAX || err_set(&e, EFBIG, "it is larger than the limit of %s",
						     size_phrase(MODULE_SIZE_MAX).text)) &&
	    object_build_id(helper_file_reader(&f), &m->build_id, &e))
		m->file = TAKE(f);
	else
		untyped_evidence_gap(ev, "binary", "%s: %s%s", m->path, e.text,
			     !all->is_live && m == all->exe && m->handle <= 0
				     ? "; import takes its place from --exe"
				     : "");
	fd_release(&m->handle);
	return m->file.fd > 0;
}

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
	struct modules *all;
	const struct module *module;
	struct untyped_evidence *ev;
	const struct build_id *id; /* what the file must have; if that is empty, `crc` */
	uint32_t crc;
	struct debug_file *found;
	struct path found_at;
};

static struct path by_build_id(const struct build_id *id)
{
	return path_format(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id->hex, id->hex + 2);
}

static void try_path(struct search *s, struct path path, enum last_link last)
{
	SCOPED(helper_file) f = { 0 };
	struct build_id id;
	struct err e;
	if (s->found->name || strcmp(path.text, s->module->path) == 0)
		return;
	if (!file_helper_open(&s->all->helper, s->all->root, path.text, last, &f, &e)) {
		if (e.code != ENOENT && e.code != ENOTDIR)
			untyped_evidence_gap(s->ev, "debug file", "%s: %s", path.text, e.text);
	} else if (f.id.size > MODULE_SIZE_MAX ||
		   !object_build_id(helper_file_reader(&f), &id, &e) ||
		   (*s->id->hex ? strcmp(id.hex, s->id->hex) != 0 : !has_crc(&f, s->crc))) {
		untyped_evidence_gap(s->ev, "debug file", "%s: it does not match %s", path.text,
			     s->module->path);
	} else {
		s->found_at = path;
		s->found->name = strdup(
			path_format("sysroot%s", *s->id->hex ? by_build_id(s->id).text : path.text)
				.text);
		s->found->file = TAKE(f);
	}
}

void module_find_debug_files(struct modules *all, struct module *m, struct untyped_evidence *ev)
{
	struct debug_links links;
	if (all->root <= 0 || m->in_memory ||
	    !object_debug_links(helper_file_reader(&m->file), &links, ERR_IGNORED))
		return;
	const struct path folder = path_folder(m->path);
	struct search s = {
		all, m, ev, &m->build_id, links.crc, &m->debug, path_format("%s", m->path)
	};
	if (!links.has_dwarf && *links.name && !strchr(links.name, '/')) {
		try_path(&s, path_format("%s/%s", folder.text, links.name), LINK_REFUSE);
		try_path(&s, path_format("%s/.debug/%s", folder.text, links.name), LINK_REFUSE);
		try_path(&s, path_format(DEBUG_ROOT "%s/%s", folder.text, links.name), LINK_FOLLOW);
	}
	if (!links.has_dwarf && *m->build_id.hex)
		try_path(&s, by_build_id(&m->build_id), LINK_FOLLOW);

	if ((m->debug.name &&
	     !object_debug_links(helper_file_reader(&m->debug.file), &links, ERR_IGNORED)) ||
	    !*links.shared_id.hex)
		return;
	const struct path beside = links.shared_path[0] == '/'
					   ? path_format("%s", links.shared_path)
					   : path_format("%s/%s", path_folder(s.found_at.text).text,
							 links.shared_path);
	s.id = &links.shared_id;
	s.found = &m->shared_debug;
	try_path(&s, beside, LINK_FOLLOW);
	try_path(&s, by_build_id(s.id), LINK_FOLLOW);
}
