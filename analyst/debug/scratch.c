#include "analyst/debug/scratch.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <time.h>
#include <unistd.h>

#include "base/data/units.h"
#include "base/sys/clock.h"
#include "collector/store/output.h"

#define PREFIX "inquest-debug-"
#define ADVICE "name a folder on a disk that you trust with --scratch DIR"

void scratch_release(struct scratch *s)
{
	if (s->dir > 0)
		io_remove_tree(s->path.text);
	child_release(&s->cleaner);
	fd_release(&s->dir);
}

static bool fits_in_memory(const char *folder, uint64_t bytes, uint64_t spare_memory)
{
	struct statfs fs;

	return folder && access(folder, W_OK) == 0 && statfs(folder, &fs) == 0 &&
	       fs.f_type == TMPFS_MAGIC &&
	       (fs.f_blocks == 0 || fs.f_bavail * (uint64_t)fs.f_bsize > bytes) &&
	       spare_memory / 4 * 3 > bytes;
}

static bool choose_parent(const char *chosen, uint64_t bytes, uint64_t spare_memory,
			  struct path *out, struct err *e)
{
	const char *const folders[] = { "/dev/shm", getenv("XDG_RUNTIME_DIR"), "/tmp" };

	if (chosen)
		return realpath(chosen, out->text) || err_errno(e, "--scratch %s", chosen);
	ARRAY_EACH(folder, folders)
		if (fits_in_memory(*folder, bytes, spare_memory) && realpath(*folder, out->text))
			return true;
	return err_set(e, ENOSPC, "its %s do not fit in memory; " ADVICE, size_phrase(bytes).text);
}

/* Deletes the folders of earlier runs that were killed together with their cleaner. */
static void clear_leftovers(const char *parent)
{
	enum { NAMES_MAX = 1 << 16, SETTLED_S = 2 };
	SCOPED(strings) names = { 0 };

	ignore_result(io_list(AT_FDCWD, parent, NAMES_MAX, &names, ERR_IGNORED));
	VEC_EACH(name, &names) {
		const struct path path = path_format("%s/%s", parent, *name);
		SCOPED_FD int dir = 0;
		struct stat st;
		if (span_starts(span_of(*name), PREFIX) &&
		    io_open(AT_FDCWD, path.text, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, &dir,
			    ERR_IGNORED) &&
		    fstat(dir, &st) == 0 && st.st_uid == geteuid() &&
		    st.st_mtime + SETTLED_S < time(NULL) && flock(dir, LOCK_EX | LOCK_NB) == 0)
			io_remove_tree(path.text);
	}
}

/* The cleaner. Its socket becomes readable when the parent ends. */
static void remove_after_parent(int socket, void *path)
{
	interrupt_defer();
	deadline_poll(socket, POLLIN, UNLIMITED);
	io_remove_tree(path);
}

bool scratch_open(struct scratch *s, const char *parent, uint64_t bytes, uint64_t spare_memory,
		  struct err *e)
{
	struct path folder;

	if (!choose_parent(parent, bytes, spare_memory, &folder, e))
		return false;
	clear_leftovers(folder.text);
	s->path = path_format("%s/" PREFIX "XXXXXX", folder.text);
	if (!mkdtemp(s->path.text))
		return err_errno(e, "cannot make a folder in %s", folder.text);
	return io_open(AT_FDCWD, s->path.text, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, &s->dir, e) &&
	       io_lock(s->dir, LOCK_EX, 0, e) &&
	       child_start(
		       &s->cleaner,
		       &(struct child_task){ .run = remove_after_parent, .context = s->path.text },
		       e) &&
	       (output_check_room(s->dir, bytes, e) || err_about(e, "%s", folder.text));
}
