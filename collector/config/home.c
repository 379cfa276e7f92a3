#include "collector/config/home.h"

#include <pwd.h>

#include "base/data/units.h"
#include "collector/audit.h"

static const char *variable(const char *name)
{
	const char *value = getenv(name);
	return value && *value ? value : NULL;
}

static bool user_folder(const char *xdg, const char *fallback, struct path *out, struct err *e)
{
	if (variable(xdg) && variable(xdg)[0] == '/') {
		*out = path_format("%s/inquest", variable(xdg));
		return true;
	}
	const struct passwd *user = variable("HOME") ? NULL : getpwuid(geteuid());
	const char *home = user ? user->pw_dir : variable("HOME");
	if (!home)
		return err_set(e, ERR_USAGE,
			       "you have no home folder; set INQUEST_HOME to a folder for keys and "
			       "bundles");
	*out = path_format("%s/%s/inquest", home, fallback);
	return true;
}

bool home_locate(struct home *h, const char *folder, const char *store, struct err *e)
{
	folder = folder ? folder : variable("INQUEST_HOME");
	h->config_is_chosen = folder != NULL;
	h->store_is_chosen = folder || store;
	if (folder) {
		h->config = path_format("%s", folder);
		h->store = path_format("%s/store", folder);
	} else if (geteuid() == 0) {
		h->config = path_format(SYSTEM_CONFIG);
		h->store = path_format(SYSTEM_STORE);
	} else if (!user_folder("XDG_CONFIG_HOME", ".config", &h->config, e) ||
		   !user_folder("XDG_DATA_HOME", ".local/share", &h->store, e)) {
		return false;
	}
	/* A trailing slash would make the kernel follow a symbolic link despite O_NOFOLLOW. */
	struct span chosen = span_of(store);
	while (chosen.len > 1 && span_chop(&chosen, "/"))
		continue;
	if (store)
		h->store = path_format("%.*s", SPAN_ARG(chosen));
	return true;
}

bool home_create(const struct home *h, struct err *e)
{
	return io_make_folders(h->config.text, geteuid() == 0 ? 0755 : 0700, e);
}

bool home_make_spare(struct path *out, struct err *e)
{
	/* A container whose root is read-only still has /dev/shm. */
	const char *const parents[] = { variable("TMPDIR"), "/tmp", "/dev/shm" };

	ARRAY_EACH(parent, parents) {
		struct path folder = path_format("%s/inquest-XXXXXX", *parent ? *parent : "");
		if (*parent && mkdtemp(folder.text)) {
			*out = folder;
			return true;
		}
	}
	return err_errno(e, "cannot make a temporary folder");
}

struct path home_file(const struct home *h, const char *name)
{
	return path_format("%s/%s", h->config.text, name);
}

static bool check_status(const struct stat *st, const char *path, bool is_parent, struct err *e)
{
	/* In a sticky folder, such as /tmp, nobody can replace another's file. */
	const bool is_open =
		st->st_mode & (S_IWGRP | S_IWOTH) && !(is_parent && st->st_mode & S_ISVTX);
	if (geteuid() != 0)
		return true;
	if (st->st_uid != 0 && st->st_uid != audit_sudo_uid())
		return err_set(e, ERR_USAGE,
			       "%s belongs to uid %u, so root will not trust it; chown it to root",
			       path, st->st_uid);
	return !is_open ||
	       err_set(e, ERR_USAGE,
		       "others can write %s, so root will not trust it; chmod go-w it", path);
}

bool home_check_owner(int fd, const char *path, struct err *e)
{
	struct stat st;
	return fstat(fd, &st) == 0 ? check_status(&st, path, false, e)
				   : err_errno(e, "cannot examine %s", path);
}

static bool check_file(int fd, const char *path, struct err *e)
{
	struct stat st;
	if (fstat(fd, &st) != 0)
		return err_errno(e, "cannot examine %s", path);
	if (S_ISDIR(st.st_mode))
		return err_set(e, ERR_USAGE, "%s is a folder, not a file", path);
	if (!S_ISREG(st.st_mode) || st.st_nlink == 0)
		return true; /* a pipe, or a here-document */
	if (!check_status(&st, path, false, e))
		return false;
	const struct path folder = path_folder(path);
	return stat(folder.text, &st) != 0 || check_status(&st, folder.text, true, e);
}

bool home_read_guarded(const char *path, size_t limit, struct buf *out, struct err *e)
{
	SCOPED_FD int fd = 0;
	const bool is_stdin = strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0;
	if (!is_stdin && (!io_open(AT_FDCWD, path, O_RDONLY, &fd, e) || !check_file(fd, path, e)))
		return false;
	if (io_read_rest(fd, limit, UNLIMITED, out, e))
		return true;
	e->code = e->code == EFBIG ? ERR_USAGE : e->code;
	return err_about(e, "%s", path);
}

struct path home_cache(const struct home *h)
{
	const char *base = getenv("XDG_CACHE_HOME"), *user = getenv("HOME");

	if (h->config_is_chosen)
		return home_file(h, "cache");
	/* Under sudo, HOME may be another user's. */
	if (geteuid() == 0)
		return path_format("/var/cache/inquest");
	if (base && base[0] == '/')
		return path_format("%s/inquest", base);
	return user && user[0] == '/' ? path_format("%s/.cache/inquest", user)
				      : (struct path){ "" };
}
