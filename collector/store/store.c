#include "collector/store/store.h"

#include <ctype.h>
#include <sys/file.h>

#include "base/sys/clock.h"

#define NAME_TIME "%Y%m%dT%H%M%SZ"
#define LOCK_TIMEOUT (2 * MINUTE)
#define BRIEF_LOCK_TIMEOUT SECOND

void store_release(struct store *s)
{
	fd_release(&s->dir);
	fd_release(&s->state);
}

bool store_open(struct store *s, const char *path, struct err *e)
{
	struct stat st;
	s->path = path_format("%s", path);
	if (!io_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | (geteuid() == 0 ? O_NOFOLLOW : 0),
		     &s->dir, e)) {
		if (geteuid() == 0 && lstat(path, &st) == 0 && S_ISLNK(st.st_mode))
			return err_set(e, ERR_USAGE,
				       "the store %s is a symbolic link, which root will not "
				       "follow; name the real folder, or bind-mount it",
				       path);
		return false;
	}
	if (!home_check_owner(s->dir, path, e))
		return false;
	return !io_open(s->dir, "state", O_RDONLY | O_DIRECTORY | O_NOFOLLOW, &s->state,
			ERR_IGNORED) ||
	       home_check_owner(s->state, path_format("%s/state", path).text, e);
}

/* Bundles that are there already follow a change of group. */
static bool set_permissions(const struct store *s, struct err *e)
{
	struct stat st;
	SCOPED(inventory) bundles = { 0 };
	if (fstat(s->dir, &st) != 0)
		return err_errno(e, "cannot examine %s", s->path.text);
	const mode_t mode = s->has_group ? 0750 : 0700;
	if (st.st_uid != geteuid() ||
	    ((st.st_mode & 0777) == mode && (!s->has_group || st.st_gid == s->group)))
		return true;
	/* A folder that the user chose may have other uses; each bundle has its own mode anyway. */
	if (!s->has_group && strcmp(s->path.text, SYSTEM_STORE) != 0 && (st.st_mode & 0777) != 0750)
		return true;
	if ((s->has_group && fchown(s->dir, (uid_t)-1, s->group) != 0) || fchmod(s->dir, mode) != 0)
		return err_errno(e, "cannot set the permissions of %s", s->path.text);
	if (!store_list(s, &bundles, e))
		return false;
	VEC_EACH(bundle, &bundles) {
		SCOPED_FD int fd = 0;
		if (store_open_file(s, bundle->name, &fd, ERR_IGNORED))
			ignore_result(store_adopt_file(s, fd, bundle->time_ns, ERR_IGNORED));
	}
	return true;
}

bool store_create(struct store *s, const char *path, const struct config *c, struct err *e)
{
	s->has_group = config_get(c, SET_GROUP)->is_set;
	s->group = (gid_t)config_get(c, SET_GROUP)->amount.value;
	return io_make_folders(path, 0700, e) && store_open(s, path, e) && set_permissions(s, e) &&
	       store_make_state(s, e);
}

bool store_make_state(struct store *s, struct err *e)
{
	const char *path = s->path.text;
	if (s->state > 0)
		return true;
	if (mkdirat(s->dir, "state", 0700) != 0 && errno != EEXIST)
		return err_errno(e, "cannot write to the store %s", path);
	return io_open(s->dir, "state", O_RDONLY | O_DIRECTORY | O_NOFOLLOW, &s->state, e) ||
	       err_about(e, "the store %s", path);
}

bool store_adopt_file(const struct store *s, int fd, uint64_t time_ns, struct err *e)
{
	const struct timespec times[] = { timespec_of(time_ns), timespec_of(time_ns) };
	futimens(fd, times);
	return ((!s->has_group || fchown(fd, (uid_t)-1, s->group) == 0) &&
		fchmod(fd, s->has_group ? 0640 : 0600) == 0) ||
	       !s->has_group || err_errno(e, "cannot give the bundle to group %u", s->group);
}

static bool lock_within(const struct store *s, uint64_t ns, int *lock, struct err *e)
{
	if (s->state <= 0)
		return err_set(e, EACCES, "we may not change the store %s", s->path.text);
	return io_open(s->state, ".", O_RDONLY | O_DIRECTORY, lock, e) &&
	       io_lock(*lock, LOCK_EX, deadline_in(ns), e);
}

bool store_lock(const struct store *s, int *lock, struct err *e)
{
	return lock_within(s, LOCK_TIMEOUT, lock, e);
}

bool store_lock_briefly(const struct store *s, int *lock)
{
	return lock_within(s, BRIEF_LOCK_TIMEOUT, lock, ERR_IGNORED);
}

void inventory_release(struct inventory *list)
{
	VEC_EACH(bundle, list)
		free(bundle->name);
	VEC_RELEASE(list);
}

void store_program_name(struct span program, char name[PROGRAM_NAME_MAX + 1])
{
	span_copy(program.len > 0 ? program : span_of("unknown"), name, PROGRAM_NAME_MAX + 1);
	for (char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("._+-", *at))
			*at = '_';
}

struct path store_name(uint64_t time_ns, struct span program, const char *id)
{
	const time_t seconds = (time_t)(time_ns / SECOND);
	struct tm utc;
	char when[32], name[PROGRAM_NAME_MAX + 1];
	strftime(when, sizeof when, NAME_TIME, gmtime_r(&seconds, &utc));
	store_program_name(program, name);
	return path_format("%s-%s-%.*s" BUNDLE_SUFFIX, when, name, BUNDLE_SHORT_ID_LEN, id);
}

/* Copying can change a file's mtime, so that is used only if it agrees with the name. */
void stored_read_name(const char *name, struct stored *b)
{
	struct tm utc = { 0 };
	struct span rest = span_of(strptime(name, NAME_TIME "-", &utc));
	span_chop(&rest, BUNDLE_SUFFIX);
	const struct span id = span_cut_last(&rest, '-');
	const time_t seconds = timegm(&utc);
	if (id.len != BUNDLE_SHORT_ID_LEN || seconds < 0)
		return;
	span_copy(id, b->short_id, sizeof b->short_id);
	span_copy(rest, b->program, sizeof b->program);
	if (b->time_ns / SECOND != (uint64_t)seconds)
		b->time_ns = (uint64_t)seconds * SECOND;
}

static int by_time(const void *a, const void *b)
{
	const struct stored *x = a, *y = b;
	return x->time_ns != y->time_ns ? compare_u64(x->time_ns, y->time_ns)
					: strcmp(x->name, y->name);
}

bool inventory_add(struct inventory *list, struct span name, uint64_t size, uint64_t modified_ns,
		   struct err *e)
{
	SCOPED_FREE char *copy = span_dup(name);
	struct stored bundle = { .name = copy, .size = size, .time_ns = modified_ns };
	if (!copy)
		return err_memory(e);
	stored_read_name(path_name(copy), &bundle);
	if (!VEC_PUSH(list, e, bundle))
		return false;
	copy = NULL;
	return true;
}

void inventory_sort(struct inventory *list)
{
	VEC_SORT(list, by_time);
}

bool stored_may_have_id(const struct stored *b, const char *prefix)
{
	return *prefix && *b->short_id &&
	       strncasecmp(b->short_id, prefix, MIN(strlen(prefix), BUNDLE_SHORT_ID_LEN)) == 0;
}

bool store_list(const struct store *s, struct inventory *out, struct err *e)
{
	SCOPED(strings) names = { 0 };
	if (!io_list(s->dir, ".", STORE_ENTRIES_MAX, &names, e))
		return err_about(e, "the store %s", s->path.text);
	VEC_EACH(name, &names) {
		struct stat st;
		if (fstatat(s->dir, *name, &st, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(st.st_mode) &&
		    span_ends(span_of(*name), BUNDLE_SUFFIX) &&
		    !inventory_add(
			    out, span_of(*name), (uint64_t)st.st_size,
			    (uint64_t)st.st_mtim.tv_sec * SECOND + (uint64_t)st.st_mtim.tv_nsec, e))
			return false;
	}
	inventory_sort(out);
	return true;
}

bool store_open_file(const struct store *s, const char *name, int *fd, struct err *e)
{
	return io_open(s->dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, fd, e);
}

bool store_take_file(const struct store *s, const char *name, int *fd, struct err *e)
{
	struct stat st;

	if (!store_open_file(s, name, fd, e))
		return false;
	if (flock(*fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
		return err_set(e, EBUSY, "it is open in another inquest command");
	return fstat(*fd, &st) != 0 || st.st_nlink > 0 ||
	       err_set(e, ENOENT, "another inquest command has just deleted or replaced it");
}
