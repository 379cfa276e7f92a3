#include "collector/store/output.h"

#include <sys/statvfs.h>

#include "base/data/units.h"
#include "collector/audit.h"

#define FLOOR_MAX (16 * MIB)
enum { FLOOR_SHARE = 20 };

void output_release(struct output *o)
{
	draft_release(&o->draft);
	fd_release(&o->dir);
	fd_release(&o->stream);
}

bool output_is_stdout(const char *path)
{
	return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

static bool open_stream(struct output *o, const char *path, struct err *e)
{
	o->is_stream = true;
	if (output_is_stdout(path)) {
		o->stream = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		return o->stream > 0 || err_errno(e, "cannot write to standard output");
	}
	SCOPED_FD int handle = 0;
	struct stat st;
	if (!io_open(AT_FDCWD, path, O_PATH, &handle, e))
		return false;
	/* Anyone can put a pipe where they expect our output, in a folder such as /tmp. */
	if (fstat(handle, &st) != 0 || S_ISREG(st.st_mode) ||
	    (st.st_uid != 0 && st.st_uid != geteuid() && st.st_uid != audit_sudo_uid()))
		return err_set(e, EPERM, "%s is another user's pipe or device; choose another name",
			       path);
	return io_open(AT_FDCWD, path_format("/proc/self/fd/%d", handle).text, O_WRONLY, &o->stream,
		       e) ||
	       err_about(e, "%s", path);
}

bool output_open_direct(struct output *o, const char *path, struct err *e)
{
	struct stat st;
	o->path = path_format("%s", path);
	const bool exists = stat(path, &st) == 0;
	if (output_is_stdout(path) || (exists && (S_ISFIFO(st.st_mode) || S_ISCHR(st.st_mode))))
		return open_stream(o, path, e);
	if (exists && S_ISDIR(st.st_mode))
		return err_set(e, EISDIR, "%s is a folder; -o takes the name of a file", path);
	/* An empty file, as from mktemp, holds nothing that could be lost. */
	if (lstat(path, &st) == 0 && !(S_ISREG(st.st_mode) && st.st_size == 0))
		return err_set(e, EEXIST, "%s exists already; delete it, or choose another name",
			       path);
	o->mode = exists ? DRAFT_REPLACE : DRAFT_NEW;
	if (!*path_name(path) || strlen(path_name(path)) > NAME_MAX)
		return err_set(e, EINVAL, "'%s' is not a name that a file can have", path);
	return (io_open(AT_FDCWD, path_folder(path).text, O_RDONLY | O_DIRECTORY, &o->dir, e) &&
		draft_open(&o->draft, o->dir, 0600, e)) ||
	       err_about(e, "%s", path);
}

bool output_open(struct output *o, const char *path, struct err *e)
{
	if (!output_open_direct(o, path, e))
		return false;
	if (o->is_stream && isatty(o->stream))
		return err_set(e, ERR_USAGE,
			       "a bundle is not for a terminal; redirect it, or name a file");
	return !o->is_stream || draft_unnamed(&o->draft.fd, e);
}

bool output_check_room(int fd, uint64_t bytes, struct err *e)
{
	struct statvfs fs;
	if (fstatvfs(fd, &fs) != 0 || fs.f_blocks == 0)
		return true;
	const uint64_t floor = MIN(FLOOR_MAX, (uint64_t)fs.f_blocks * fs.f_frsize / FLOOR_SHARE);
	const uint64_t free = (uint64_t)fs.f_bavail * fs.f_frsize;
	return free >= add_capped(floor, bytes) ||
	       err_set(e, ENOSPC, "its file system has only %s free", size_phrase(free).text);
}

bool output_publish(struct output *o, struct err *e)
{
	struct file_id written;
	if (!o->is_stream)
		return draft_publish(&o->draft, path_name(o->path.text), o->mode, e) ||
		       err_about(e, "%s", o->path.text);
	return o->draft.fd <= 0 || (io_identify(o->draft.fd, "", &written, e) &&
				    io_copy(o->draft.fd, 0, written.size, o->stream, e));
}

bool output_publish_unflushed(struct output *o, struct err *e)
{
	return o->is_stream || draft_name(&o->draft, path_name(o->path.text), o->mode, e) ||
	       err_about(e, "%s", o->path.text);
}
