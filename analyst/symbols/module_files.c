#include "analyst/symbols/module_files.h"

#include <sys/mman.h>

#include "analyst/symbols/debuginfod.h"
#include "bundle/part/extract.h"

/* Each takes a descriptor. */
enum { SPLIT_FILES_MAX = 4096 };

void module_files_release(struct module_files *f)
{
	supplied_release(&f->supplied);
	examined_process_release(&f->process);
}

static bool extract(struct module_files *f, const struct module_info *m, const char *name,
		    struct examined_file *out, struct err *e)
{
	const enum part_id id =
		text_equal(m->part, part_name(PART_MEMORY)) ? PART_MEMORY : PART_BINARIES;
	SCOPED(part_file) file = { 0 };
	struct part *part = NULL;

	if (!reading_part(f->reading, id, &part, e))
		return e->code != ERR_DAMAGED || reading_is_damaged(f->reading);
	const struct part_item *item = part_find(part, name);
	/* Files are decoded into memory, so larger ones are left to a debugger. */
	if (!item || item->size > MIN(f->reading->spare_memory / 6, 4 * GIB))
		return true;
	SCOPED_FD int fd = memfd_create("binary", MFD_CLOEXEC);
	if (fd < 0)
		return err_errno(e, "cannot make a file in memory");
	if (!part_file_open(part, name, &file, e) || !part_file_extract(&file, fd, e))
		return err_about(e, "%s: the %s part", f->reading->path.text, part_name(id));
	*out = (struct examined_file){ TAKE(fd), file.entry.size };
	return true;
}

/* All of these give a file that the caller owns, or an absent one. */

static struct examined_file from_bundle(struct module_files *f, const struct module_info *m,
					const char *name)
{
	struct examined_file file = { 0 };
	struct err e;

	if (name && !extract(f, m, name, &file, &e) && e.code == ERR_DAMAGED)
		f->damage = e;
	return file;
}

static struct examined_file from_supplied(const struct supplied_file *found)
{
	return found ? supplied_file_open(found) : (struct examined_file){ 0 };
}

static struct examined_file from_server(struct module_files *f, const char *build_id,
					int (*fetch)(const char *build_id))
{
	SCOPED_FD int fd = build_id_is_valid(build_id) ? fetch(build_id) : 0;
	struct debug_links links;
	struct file_id id;

	if (fd <= 0 || !io_identify(fd, "", &id, ERR_IGNORED) ||
	    !examiner_read_debug_links(&f->supplied.examiner, (struct examined_file){ fd, id.size },
				       &links, ERR_IGNORED) ||
	    strcmp(links.id.hex, build_id) != 0)
		return (struct examined_file){ 0 };
	return (struct examined_file){ TAKE(fd), id.size };
}

static struct examined_file open_binary(struct module_files *f, const struct module_info *m)
{
	struct examined_file file = from_bundle(f, m, m->file);

	if (file.fd <= 0)
		file = from_supplied(supplied_find(&f->supplied, m->build_id, HAS_CODE));
	if (file.fd <= 0)
		file = from_server(f, m->build_id, debuginfod_fetch_binary);
	f->latest = m;
	f->links = (struct debug_links){ 0 };
	if (file.fd > 0)
		ignore_result(examiner_read_debug_links(&f->supplied.examiner, file, &f->links,
							ERR_IGNORED));
	return file;
}

static struct examined_file find_dwarf(struct module_files *f, const char *build_id)
{
	const struct examined_file file =
		from_supplied(supplied_find(&f->supplied, build_id, HAS_DWARF));

	return file.fd > 0 ? file : from_server(f, build_id, debuginfod_fetch_debug_file);
}

static struct examined_file open_debug_file(struct module_files *f, const struct module_info *m)
{
	struct examined_file file = from_bundle(f, m, m->debug_file);

	if (file.fd > 0 || f->links.content & HAS_DWARF)
		return file;
	if (!m->build_id)
		return from_supplied(*f->links.name ? supplied_find_linked(&f->supplied, &f->links)
						    : NULL);
	file = find_dwarf(f, m->build_id);
	return file.fd > 0 ? file
			   : from_supplied(supplied_find(&f->supplied, m->build_id,
							 HAS_SYMBOLS_OR_FRAMES));
}

static void add(struct examined_files *out, struct examined_file file)
{
	if (!VEC_PUSH(out, ERR_IGNORED, file))
		fd_release(&file.fd);
}

static void add_debug_files(struct module_files *f, const struct module_info *m,
			    struct examined_files *out)
{
	const struct examined_file own = open_debug_file(f, m);
	struct debug_links links = f->links;

	if (own.fd > 0)
		ignore_result(
			examiner_read_debug_links(&f->supplied.examiner, own, &links, ERR_IGNORED));
	const struct examined_file shared = from_bundle(f, m, m->shared_debug_file);
	add(out, own);
	add(out, shared.fd > 0 ? shared : find_dwarf(f, links.shared_id.hex));
}

/* The examiner tells by their units' ids which of them belong. Packages come first. */
static void add_split_files(struct module_files *f, const struct module_info *m,
			    struct examined_files *out)
{
	static const char *const endings[] = { ".dwp", ".dwo" };
	uint64_t bytes = 0;

	VEC_EACH(name, &m->split_debug_files) {
		if (out->len == SPLIT_FILES_MAX || bytes > f->reading->spare_memory / 6)
			break;
		const struct examined_file file = from_bundle(f, m, *name);
		bytes += file.size;
		add(out, file);
	}
	supplied_walk(&f->supplied);
	ARRAY_EACH(ending, endings)
		VEC_EACH(file, &f->supplied.files)
			if (span_ends(span_of(file->name), *ending) && out->len < SPLIT_FILES_MAX)
				add(out, supplied_file_open(file));
}

static void open_files(void *context, size_t number, enum file_role role,
		       struct examined_files *out)
{
	struct module_files *f = context;
	const struct module_info *m =
		number < f->evidence->modules.len ? &f->evidence->modules.items[number] : NULL;

	if (!m)
		return;
	if (role == FILES_BINARY || (role == FILES_DEBUG && f->latest != m)) {
		struct examined_file binary = open_binary(f, m);
		if (role == FILES_BINARY)
			add(out, TAKE(binary));
		fd_release(&binary.fd);
	}
	if (role == FILES_DEBUG)
		add_debug_files(f, m, out);
	if (role == FILES_SPLIT)
		add_split_files(f, m, out);
}

bool module_files_open(struct module_files *f, struct err *e)
{
	f->process =
		(struct examined_process){ arch_native(), UNLIMITED, .files = { open_files, f } };
	VEC_EACH(m, &f->evidence->modules)
		if (!VEC_PUSH(&f->process.modules, e,
			      (struct examined_module){ m->start.value, m->end.value, m->path,
							text_equal(m->path, "[vdso]"), m->main }))
			return false;
	return supplied_open(&f->supplied, f->evidence, f->reading->spare_memory / 2, e);
}
