#include "base/sys/draft.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>

#include "base/sys/clock.h"

void draft_release(struct draft *d)
{
	if (d->temporary[0])
		unlinkat(d->dir, d->temporary, 0);
	fd_release(&d->fd);
	*d = (struct draft){ 0 };
}

static void choose_temporary(struct draft *d)
{
	snprintf(d->temporary, sizeof d->temporary, DRAFT_PREFIX "%x-%" PRIx64, (unsigned)getpid(),
		 clock_ns(CLOCK_REALTIME));
}

bool draft_open(struct draft *d, int dir, mode_t mode, struct err *e)
{
	struct draft made = { .dir = dir };
	made.fd = openat(dir, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
	if (made.fd < 0 && (errno == EOPNOTSUPP || errno == EISDIR)) {
		choose_temporary(&made);
		made.fd = openat(dir, made.temporary, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
	}
	if (made.fd < 0)
		return err_errno(e, "cannot create a file");
	/* These fail only on a file system that has no modes or no locks. */
	fchmod(made.fd, mode);
	flock(made.fd, LOCK_SH | LOCK_NB);
	*d = made;
	return true;
}

static bool link_unnamed(const struct draft *d, const char *name)
{
	return linkat(AT_FDCWD, path_format("/proc/self/fd/%d", d->fd).text, d->dir, name,
		      AT_SYMLINK_FOLLOW) == 0;
}

static bool give_name(struct draft *d, const char *name, enum draft_mode how)
{
	if (!d->temporary[0] && how == DRAFT_NEW)
		return link_unnamed(d, name);
	if (!d->temporary[0]) {
		choose_temporary(d);
		if (!link_unnamed(d, d->temporary))
			return false;
	}
	if (renameat2(d->dir, d->temporary, d->dir, name, how == DRAFT_NEW ? RENAME_NOREPLACE : 0))
		return errno == EINVAL && linkat(d->dir, d->temporary, d->dir, name, 0) == 0;
	d->temporary[0] = '\0';
	return true;
}

bool draft_name(struct draft *d, const char *name, enum draft_mode how, struct err *e)
{
	return give_name(d, name, how) || err_errno(e, "cannot create it");
}

bool draft_publish(struct draft *d, const char *name, enum draft_mode how, struct err *e)
{
	if (fsync(d->fd) != 0)
		return err_errno(e, "cannot flush it to disk");
	if (!draft_name(d, name, how, e))
		return false;
	if (fsync(d->dir) != 0 && errno != EINVAL)
		return err_errno(e, "it is written, but its folder cannot be flushed to disk");
	return true;
}

bool draft_save_at(int dir, const char *name, struct span content, mode_t mode, enum draft_mode how,
		   struct err *e)
{
	SCOPED(draft) d = { 0 };
	return (draft_open(&d, dir, mode, e) && io_write(d.fd, content, e) &&
		draft_publish(&d, name, how, e)) ||
	       err_about(e, "%s", name);
}

bool draft_save(const char *path, struct span content, mode_t mode, enum draft_mode how,
		struct err *e)
{
	const struct path folder = path_folder(path);
	SCOPED_FD int dir = 0;
	if (!io_open(AT_FDCWD, folder.text, O_RDONLY | O_DIRECTORY, &dir, e))
		return false;
	return draft_save_at(dir, path_name(path), content, mode, how, e) ||
	       err_about(e, "in %s", folder.text);
}

bool draft_unnamed(int *fd, struct err *e)
{
	const char *folder = getenv("TMPDIR");
	if (!folder || !*folder)
		folder = access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
	SCOPED_FD int dir = 0;
	SCOPED(draft) d = { 0 };
	if (!io_open(AT_FDCWD, folder, O_RDONLY | O_DIRECTORY, &dir, e) ||
	    !draft_open(&d, dir, 0600, e))
		return err_about(e, "a temporary file in %s", folder);
	*fd = TAKE(d.fd);
	return true;
}
