#include "capture/modules/open.h"

#include "base/data/units.h"
#include "capture/modules/place.h"

void modules_pin_root(struct modules *all, const struct process *p, int dir)
{
	all->is_live = true;
	all->helper.ids = process_credentials(p);
	all->may_open_as_root = p->privileged || p->uids[ID_EFFECTIVE] == 0;
	if (all->root <= 0)
		ignore_result(io_open(dir, "root", O_PATH | O_DIRECTORY, &all->root, ERR_IGNORED));
	if (all->mount_namespace <= 0)
		ignore_result(io_open(dir, "ns/mnt", O_RDONLY, &all->mount_namespace, ERR_IGNORED));
}

/* Only root may follow the links in map_files, but anyone may follow this one. */
static void pin_program(struct module *m, const struct process *p, int dir)
{
	struct path link;

	if (m->inode != 0 && m->inode != p->exe.inode)
		return;
	ignore_result(io_open(dir, "exe", O_PATH, &m->handle, ERR_IGNORED));
	if (*m->path || !io_read_link(dir, "exe", &link, ERR_IGNORED))
		return;
	struct span name = span_of(link.text);
	m->deleted = span_chop(&name, " (deleted)");
	module_set_path(m, name);
}

void modules_pin(struct modules *all, const struct process *p, int dir)
{
	modules_pin_root(all, p, dir);
	VEC_EACH(m, all) {
		const struct mapping *file = mappings_find(all->mappings, m->anchor);
		if (m->inode != 0 && file && !m->is_left_out)
			ignore_result(io_open(
				dir, path_format("map_files/%lx-%lx", file->start, file->end).text,
				O_PATH, &m->handle, ERR_IGNORED));
	}
	if (all->exe && all->exe->handle <= 0)
		pin_program(all->exe, p, dir);
}

/* `offset` is where the page was mapped from. */
static bool starts_like_memory(struct helper_file *f, uint64_t offset, struct span first_page)
{
	SCOPED(buf) start = { 0 };
	first_page =
		span_slice(first_page, 0, MIN(subtract_capped(f->id.size, offset), PAGE_BYTES));
	return first_page.len > 0 &&
	       reader_add(helper_file_reader(f), offset, first_page.len, &start, ERR_IGNORED) &&
	       span_equal(buf_span(&start), first_page);
}

/* A file that was found by name must be shown to be the one that is mapped. */
static bool prove(const struct modules *all, struct module *m, struct helper_file *f,
		  struct span first_page, struct err *e)
{
	const uint64_t offset = m->is_placed ? 0 : mappings_find(all->mappings, m->first)->offset;
	struct build_id id = { 0 };

	if (all->is_live && m->inode != 0) {
		/* On overlayfs and btrfs the map shows another device than stat does. */
		return (f->id.inode == m->inode &&
			(f->id.device == m->device || first_page.len == 0 ||
			 starts_like_memory(f, offset, first_page))) ||
		       err_set(e, ESTALE,
			       "another file has taken its place, and only root can reach the one "
			       "that is mapped");
	}
	m->is_unverified = first_page.len == 0 && !m->is_placed;
	if (m->is_unverified ||
	    (*m->build_id.hex ? build_id_read(helper_file_reader(f), &id, ERR_IGNORED) &&
					strcmp(id.hex, m->build_id.hex) == 0
			      : starts_like_memory(f, offset, first_page)))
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
		if (all->is_live)
			return m->inode != 0 || prove(all, m, f, first_page, e);
		return prove(all, m, f, first_page, e) || err_about(e, "--exe");
	}
	if (all->is_live && m->deleted)
		return err_set(e, ENOENT, "it was deleted, and only root can reach it now");
	if (all->root <= 0 || m->path[0] != '/')
		return err_set(e, ENOENT, "we do not know where it is");
	return file_helper_open(&all->helper, all->root, m->path, LINK_FOLLOW, f, e) &&
	       prove(all, m, f, first_page, e);
}

/* Places the module by the ELF file that begins at `file_start` of `f`, and narrows `f` to that. */
static bool place_at(const struct modules *all, struct module *m, struct helper_file *f,
		     uint64_t file_start, struct reader memory, struct err *e)
{
	const struct mapping *code = mappings_find(all->mappings, m->anchor);
	struct window file = { helper_file_reader(f), file_start };
	SCOPED(elf_layout) layout = { 0 };

	if (!elf_layout_read(reader_of_window(&file), &layout, e))
		return false;
	VEC_EACH(s, &layout.segments) {
		const uint64_t code_at =
			code->offset - file_start + (s->address - s->offset - layout.link_address);
		const struct placement p = { &layout, code->start - code_at, file_start };
		if (!segment_is_loaded(s) ||
		    (m->is_unverified &&
		     !placement_matches_closely(p, m, all->mappings, reader_of_window(&file),
						memory)) ||
		    !module_place(m, p, all->mappings))
			continue;
		if (file_start > 0)
			helper_file_narrow(f, file_start, elf_layout_file_size(&layout));
		return true;
	}
	return err_set(e, ESTALE, "that file is not laid out as the mapped one was");
}

/* A library inside an archive begins where one of its mappings does. */
static bool place_by_file(const struct modules *all, struct module *m, struct helper_file *f,
			  struct reader memory, struct err *e)
{
	const struct mapping *first = mappings_find(all->mappings, m->first);

	if (place_at(all, m, f, 0, memory, e))
		return true;
	for (const struct mapping *each = mappings_find(all->mappings, m->anchor); each >= first;
	     each--) {
		if (each->offset > 0 && place_at(all, m, f, each->offset, memory, ERR_IGNORED))
			return true;
		if (each == first)
			break;
	}
	return false;
}

static bool check_size(const struct helper_file *f, struct err *e)
{
	return f->id.size <= MODULE_SIZE_MAX ||
	       err_set(e, EFBIG, "it is larger than the limit of %s",
		       size_phrase(MODULE_SIZE_MAX).text);
}

bool module_open(struct modules *all, struct module *m, struct saved_pages *memory,
		 struct evidence *ev)
{
	if (m->was_opened || m->is_vdso || m->is_left_out)
		return m->file.fd > 0;
	m->was_opened = true;
	const struct span first_page = saved_pages_at(memory, m->start);
	SCOPED(helper_file) f = { 0 };
	struct err e;
	if (open_file(all, m, span_starts(first_page, ELFMAG) ? first_page : (struct span){ 0 }, &f,
		      &e) &&
	    (m->is_placed || place_by_file(all, m, &f, saved_pages_reader(memory), &e)) &&
	    check_size(&f, &e) && build_id_read(helper_file_reader(&f), &m->build_id, &e))
		m->file = TAKE(f);
	else
		evidence_gap(ev, GAP_BINARY, "%s: %s%s", m->path, e.text,
			     !all->is_live && m == all->exe && m->handle <= 0
				     ? "; import takes its place from --exe"
				     : "");
	/* Newer linkers put the note past the first page, which is all that a core has. */
	if (m->file.fd > 0 && !*m->version.text)
		m->version = package_version_read(helper_file_reader(&m->file));
	m->is_unverified = m->is_unverified && m->file.fd > 0;
	if (m->is_unverified)
		evidence_gap(ev, GAP_BINARY,
			     "the core lacks some ELF headers, so those files are matched by their "
			     "layout "
			     "alone, and are marked 'unverified'");
	fd_release(&m->handle);
	return m->file.fd > 0;
}
