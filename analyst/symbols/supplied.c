#include "analyst/symbols/supplied.h"

#include <fts.h>

#include "analyst/symbols/archive.h"
#include "base/sys/io.h"
#include "bundle/elf/debug_link.h"
#include "bundle/elf/header.h"

/* Each member of an archive that is kept takes a descriptor, and so does each split DWARF file. */
enum { OPEN_FILES = 1 << 15 };

void supplied_release(struct supplied *s)
{
	VEC_EACH(file, &s->files)
		fd_release(&file->member.fd);
	VEC_RELEASE(&s->files);
	examiner_release(&s->examiner);
	arena_release(&s->arena);
}

static bool open_regular(const char *path, struct examined_file *out, struct err *e)
{
	SCOPED_FD int handle = 0;
	SCOPED_FD int fd = 0;
	struct file_id id;

	if (!io_open(AT_FDCWD, path, O_PATH, &handle, e) || !io_reopen_regular(handle, &fd, e) ||
	    !io_identify(fd, "", &id, e))
		return false;
	*out = (struct examined_file){ TAKE(fd), id.size };
	return true;
}

struct examined_file supplied_file_open(const struct supplied_file *f)
{
	struct examined_file file = f->member;

	if (f->path)
		ignore_result(open_regular(f->path, &file, ERR_IGNORED));
	else
		file.fd = fcntl(f->member.fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	return file.fd > 0 ? file : (struct examined_file){ 0 };
}

/* False if it is no ELF file. */
static bool describe(struct supplied *s, const char *name, struct examined_file file,
		     struct supplied_file *out)
{
	struct debug_links links;

	if (!elf_starts_at(reader_of_fd(&file.fd), 0) ||
	    !examiner_read_debug_links(&s->examiner, file, &links, ERR_IGNORED))
		return false;
	*out = (struct supplied_file){ text_or(arena_string(&s->arena, span_of(name)), ""),
				       .build_id = text_or(
					       arena_string(&s->arena, span_of(links.id.hex)), ""),
				       .content = links.content };
	return true;
}

/* NULL if it is no ELF file. */
static const struct supplied_file *add_path(struct supplied *s, const char *path)
{
	struct examined_file file = { 0 };
	struct supplied_file f;
	const bool is_elf =
		open_regular(path, &file, ERR_IGNORED) && describe(s, path_name(path), file, &f);

	fd_release(&file.fd);
	f.path = is_elf ? arena_string(&s->arena, span_of(path_absolute(path).text)) : NULL;
	return f.path && VEC_PUSH(&s->files, ERR_IGNORED, f) ? VEC_LAST(&s->files) : NULL;
}

/* Which dwz and split DWARF files are needed is known only from the debug files. */
static bool may_be_needed(const struct supplied_file *f, const struct evidence *ev)
{
	VEC_EACH(module, &ev->modules)
		if (strcmp(text_or(module->build_id, ""), f->build_id) == 0 &&
		    !text_equal(module->path, "[vdso]"))
			return true;
	return !(f->content & HAS_SEGMENTS);
}

struct unpacking {
	struct supplied *supplied;
	const struct evidence *evidence;
	uint64_t room_bytes;
	size_t elf_count;
};

static bool add_member(void *context, const char *name, struct examined_file *file, struct err *e)
{
	struct unpacking *u = context;
	struct supplied_file f;

	u->elf_count++;
	if (!describe(u->supplied, name, *file, &f) || !may_be_needed(&f, u->evidence))
		return true;
	if (file->size > u->room_bytes)
		return err_set(e, EFBIG,
			       "its files do not fit in memory; unpack it, and name the folder");
	u->room_bytes -= file->size;
	f.member = *file;
	if (!VEC_PUSH(&u->supplied->files, e, f))
		return false;
	file->fd = 0;
	return true;
}

static bool add_archive(struct unpacking *u, const char *path, struct err *e)
{
	struct examined_file file = { 0 };

	if (!open_regular(path, &file, e))
		return false;
	SCOPED_FD int fd = file.fd;
	u->elf_count = 0;
	return archive_visit(fd, (struct member_visitor){ add_member, u, u->room_bytes }, e) &&
	       (u->elf_count > 0 ||
		err_set(e, ERR_USAGE,
			"it is no ELF file, nor a folder, tarball or package that has one"));
}

static bool is_folder(const char *path)
{
	struct file_id id;

	return io_identify(AT_FDCWD, path, &id, ERR_IGNORED) && S_ISDIR(id.mode);
}

bool supplied_open(struct supplied *s, struct evidence *ev, uint64_t memory_bytes, struct err *e)
{
	struct unpacking unpacking = { s, ev, memory_bytes };

	io_raise_file_limit(OPEN_FILES);

	VEC_EACH(path, s->paths) {
		const size_t before = s->files.len;
		if (is_folder(*path))
			continue;
		if (!add_path(s, *path) && !add_archive(&unpacking, *path, e))
			return err_about(e, "--debug-dir %s", *path);
		if (s->files.len == before || !may_be_needed(&s->files.items[before], ev))
			evidence_gap(ev, GAP_DEBUG_FILE,
				     "%s: it has the build ID of no module of this process",
				     path_name(*path));
	}
	return arena_check(&s->arena, e);
}

void supplied_walk(struct supplied *s)
{
	if (s->has_walked)
		return;
	s->has_walked = true;
	VEC_EACH(path, s->paths) {
		FTS *tree = is_folder(*path) ? fts_open((char *[]){ *path, NULL },
							FTS_LOGICAL | FTS_NOCHDIR, NULL)
					     : NULL;
		if (!tree)
			continue;
		for (const FTSENT *entry = NULL; (entry = fts_read(tree));)
			if (entry->fts_info == FTS_F)
				add_path(s, entry->fts_path);
		fts_close(tree);
	}
}

static const struct supplied_file *find_known(const struct supplied *s, const char *build_id,
					      uint8_t content)
{
	VEC_EACH(file, &s->files)
		if (file->content & content && strcmp(file->build_id, build_id) == 0)
			return file;
	return NULL;
}

const struct supplied_file *supplied_find(struct supplied *s, const char *build_id, uint8_t content)
{
	if (!build_id_is_valid(build_id))
		return NULL;
	/* The usual place is tried first, since a folder may be large. */
	VEC_EACH(folder, s->paths)
		if (!s->has_walked && !find_known(s, build_id, content))
			add_path(s, path_format("%s/.build-id/%.2s/%s.debug", *folder, build_id,
						build_id + 2)
					    .text);
	if (!find_known(s, build_id, content))
		supplied_walk(s);
	return find_known(s, build_id, content);
}

const struct supplied_file *supplied_find_linked(struct supplied *s,
						 const struct debug_links *links)
{
	supplied_walk(s);
	VEC_EACH(candidate, &s->files) {
		if (strcmp(candidate->name, links->name) != 0)
			continue;
		const struct examined_file file = supplied_file_open(candidate);
		SCOPED_FD int fd = file.fd;
		if (fd > 0 && debug_link_matches(reader_of_fd(&fd), file.size, links->crc))
			return candidate;
	}
	return NULL;
}
