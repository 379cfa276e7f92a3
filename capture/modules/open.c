#include "capture/modules/modules.h"

#include "base/data/units.h"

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
	if (*m->build_id.hex ? build_id_read(helper_file_reader(f), &id, ERR_IGNORED) &&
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
		 struct evidence *ev)
{
	if (m->was_opened || m->is_vdso)
		return m->file.fd > 0;
	m->was_opened = true;
	SCOPED(helper_file) f = { 0 };
	struct err e;
	if (open_file(all, m, saved_pages_at(memory, m->start), &f, &e) &&
	    (f.id.size <= MODULE_SIZE_MAX || err_set(&e, EFBIG, "it is larger than the limit of %s",
						     size_phrase(MODULE_SIZE_MAX).text)) &&
	    build_id_read(helper_file_reader(&f), &m->build_id, &e))
		m->file = TAKE(f);
	else
		evidence_gap(ev, GAP_BINARY, "%s: %s%s", m->path, e.text,
			     !all->is_live && m == all->exe && m->handle <= 0
				     ? "; import takes its place from --exe"
				     : "");
	fd_release(&m->handle);
	return m->file.fd > 0;
}
