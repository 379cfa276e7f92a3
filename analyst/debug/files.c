#include "analyst/debug/files.h"

#include "base/data/index.h"
#include "bundle/elf/layout.h"

/* Each is a command on the debugger's command line. */
enum { EXTRA_MODULES_MAX = 512 };

struct laying {
	const struct scratch *scratch;
	struct supplied *supplied;
	struct evidence *evidence;
	struct debugger_files *out;
	struct index relative_names,
		ambiguous_names; /* the loader's; the latter are of several modules */
};

static void laying_release(struct laying *l)
{
	index_release(&l->relative_names);
	index_release(&l->ambiguous_names);
}

bool path_is_plain(const char *path)
{
	return span_only(span_of(path),
			 "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789/._+-");
}

static struct path found_path(const struct laying *l, const char *name)
{
	return path_format("%s/" FOUND_FOLDER "/%s", l->scratch->path.text, name);
}

/* Empty if the bundle lacks it. */
static struct path extracted_path(const struct laying *l, const char *name)
{
	const struct path path = path_format("%s/%s", l->scratch->path.text, text_or(name, ""));

	return name && path_is_confined(span_of(name)) && access(path.text, R_OK) == 0
		       ? path
		       : (struct path){ 0 };
}

/* A name that is taken stays as it is. */
static bool put_supplied(const struct supplied_file *file, struct path to, struct err *e)
{
	if (access(to.text, F_OK) == 0)
		return true;
	if (!io_make_folders(path_folder(to.text).text, 0700, e))
		return false;
	if (file->path)
		return symlink(file->path, to.text) == 0 ||
		       err_errno(e, "cannot link %s", file->path);
	SCOPED_FD int copy = open(to.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return (copy > 0 || err_errno(e, "cannot make %s", to.text)) &&
	       io_copy(file->member.fd, 0, file->member.size, copy, e);
}

/* The name may be from an archive, through a child that we do not trust. */
static bool has_simple_name(const struct supplied_file *file)
{
	return path_is_confined(span_of(file->name)) && !strchr(file->name, '/');
}

static bool put_by_build_id(const struct laying *l, const struct supplied_file *file, struct err *e)
{
	return !file || put_supplied(file,
				     found_path(l, path_format(".build-id/%.2s/%s.debug",
							       file->build_id, file->build_id + 2)
							   .text),
				     e);
}

/* For a module without a build ID. gdb looks beneath its folder of debug files, at the module's
 * path. */
static bool put_linked(const struct laying *l, const struct module_info *m, struct err *e)
{
	SCOPED_FD int fd = 0;
	struct span stored = span_of(m->file);
	struct debug_links links;
	struct file_id id;

	if (l->supplied->paths->len == 0 || !span_skip(&stored, "sysroot/") ||
	    !io_open(AT_FDCWD, extracted_path(l, m->file).text, O_RDONLY, &fd, ERR_IGNORED) ||
	    !io_identify(fd, "", &id, ERR_IGNORED) ||
	    !examiner_read_debug_links(&l->supplied->examiner,
				       (struct examined_file){ fd, id.size }, &links, ERR_IGNORED))
		return true;
	const struct supplied_file *file = supplied_find_linked(l->supplied, &links);
	span_cut_last(&stored, '/');
	return !file || !has_simple_name(file) ||
	       put_supplied(
		       file,
		       found_path(l, path_format("%.*s/%s", SPAN_ARG(stored), file->name).text), e);
}

/* A debugger looks for dwz files by their build ID, and for the others by name. */
static bool put_unattached(const struct laying *l, struct err *e)
{
	supplied_walk(l->supplied);
	VEC_EACH(file, &l->supplied->files) {
		const bool goes_by_name = !*file->build_id && has_simple_name(file);
		if (goes_by_name ? !put_supplied(file, found_path(l, file->name), e)
				 : *file->build_id && !(file->content & HAS_SEGMENTS) &&
					   !put_by_build_id(l, file, e))
			return false;
	}
	return true;
}

/* gdb derives a package's name from the name by which it opened the module. */
static void link_packages(const struct laying *l, const struct module_info *m,
			  const char *opened_as)
{
	const char *first = m->split_debug_files.len > 0 ? m->split_debug_files.items[0] : NULL;
	const struct path package = extracted_path(l, first);

	if (span_ends(span_of(package.text), ".dwp"))
		ignore_result(link(package.text,
				   found_path(l, path_format("%s.dwp", path_name(opened_as)).text)
					   .text) == 0);
}

/* `out` gets a plain path of the module's binary; it stays empty if we lack that. */
static bool find_binary(const struct laying *l, const struct module_info *m, struct path *out,
			struct err *e)
{
	const struct path stored = extracted_path(l, m->file);
	const struct path plain =
		found_path(l, phrase_format("module-%td", m - l->evidence->modules.items).text);
	const struct supplied_file *supplied =
		*stored.text ? NULL : supplied_find(l->supplied, m->build_id, HAS_CODE);

	if (supplied && !put_supplied(supplied, plain, e))
		return false;
	if (path_is_plain(stored.text))
		*out = stored;
	else if (supplied || (*stored.text && link(stored.text, plain.text) == 0))
		*out = plain;
	return true;
}

static void note_binary(const struct laying *l, const struct module_info *m, const char *path)
{
	struct arena *arena = &l->evidence->arena;
	SCOPED(elf_layout) layout = { 0 };
	SCOPED_FD int fd = 0;
	uint64_t segments_at = 0;

	if (m->main)
		l->out->program = arena_string(arena, span_of(path));
	if (!io_open(AT_FDCWD, path, O_RDONLY, &fd, ERR_IGNORED) ||
	    !elf_layout_read(reader_of_fd(&fd), &layout, ERR_IGNORED))
		return;
	const uint64_t bias = m->start.value - layout.link_address;
	if (m->main && elf_layout_locate(&layout, layout.header.segments_at, &segments_at))
		l->out->program_place = (struct program_place){ bias + layout.header.entry,
								m->start.value + segments_at,
								layout.header.segment_count,
								m->start.value, m->end.value };
	if (!m->main && l->out->extras.len < EXTRA_MODULES_MAX)
		LIST_PUSH(arena, &l->out->extras,
			  (struct extra_module){ arena_string(arena, span_of(path)), bias });
}

static bool find_ambiguous_names(struct laying *l)
{
	size_t place = 0;

	VEC_EACH(m, &l->evidence->modules)
		VEC_EACH(alias, &m->aliases) {
			const struct span name = span_of(*alias);
			if (name.len > 0 && !span_has(name, "/") &&
			    !index_add(index_find(&l->relative_names, name, &place)
					       ? &l->ambiguous_names
					       : &l->relative_names,
				       name, &place))
				return false;
		}
	return true;
}

/*
 * A debugger looks a relative name up by its last step alone, and would take one file for two
 * libraries that share that. Such a name is removed. Returns whether the module had one.
 */
static bool drop_ambiguous_names(const struct laying *l, const struct module_info *m)
{
	bool has_any = false;
	size_t place = 0;

	VEC_EACH(alias, &m->aliases)
		if (*alias && index_find(&l->ambiguous_names, span_of(*alias), &place)) {
			unlink(extracted_path(l, path_format("sysroot/.solib/%s", *alias).text)
				       .text);
			has_any = true;
		}
	return has_any;
}

static bool lay_out_module(const struct laying *l, const struct module_info *m, struct err *e)
{
	const struct supplied_file *dwarf = supplied_find(l->supplied, m->build_id, HAS_DWARF);
	struct path binary = { 0 };

	if (!put_by_build_id(l,
			     dwarf ? dwarf
				   : supplied_find(l->supplied, m->build_id, HAS_SYMBOLS_OR_FRAMES),
			     e))
		return false;
	if (!m->build_id && !put_linked(l, m, e))
		return false;
	VEC_EACH(alias, &m->aliases)
		link_packages(l, m, text_or(*alias, ""));
	if (!drop_ambiguous_names(l, m) && !m->main && !m->unlisted &&
	    *extracted_path(l, m->file).text)
		return true;
	if (!find_binary(l, m, &binary, e))
		return false;
	link_packages(l, m, binary.text);
	if (*binary.text)
		note_binary(l, m, binary.text);
	return true;
}

bool debugger_files_lay_out(const struct scratch *scratch, struct supplied *supplied,
			    struct evidence *ev, struct debugger_files *out, struct err *e)
{
	SCOPED(laying) l = { scratch, supplied, ev, out };

	/* This fails if the bundle has made a folder of that name. */
	if (mkdirat(scratch->dir, FOUND_FOLDER, 0700) != 0)
		return err_errno(e, "cannot make a folder for the debugger");
	if (!find_ambiguous_names(&l))
		return err_memory(e);
	VEC_EACH(m, &ev->modules)
		if (!lay_out_module(&l, m, e))
			return false;
	return put_unattached(&l, e) && arena_check(&ev->arena, e);
}
