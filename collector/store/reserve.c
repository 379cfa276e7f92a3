#include "collector/store/reserve.h"

#include <linux/magic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/vfs.h>

#include "base/sys/draft.h"
#include "collector/store/ledger.h"
#include "collector/store/objects.h"
#include "collector/store/space.h"

#define RESERVE_MAX (32 * MIB)
#define RESERVE_MIN (1 * MIB)
enum { SHARE_OF_STORE = 8 };

/* From the smallest, so that a bundle takes the first that fits. */
static const struct slot {
	const char *name;
	uint64_t share; /* the file has this fraction of the reserve */
} slots[] = { { "1", 8 }, { "2", 8 }, { "3", 4 }, { "4", 2 } };

static bool open_folder(const struct store *s, int *folder)
{
	return s->state > 0 && io_open(s->state, STATE_RESERVE, O_RDONLY | O_DIRECTORY | O_NOFOLLOW,
				       folder, ERR_IGNORED);
}

static uint64_t size_of(int folder, const struct slot *slot)
{
	struct file_id file = { 0 };

	return io_identify(folder, slot->name, &file, ERR_IGNORED) ? file.size : 0;
}

void reserve_enable(const struct store *s)
{
	SCOPED_FD int folder = 0;
	struct statfs fs;

	/* There a reserve would take memory, and outlast a reboot no better than the spool does. */
	if (fstatfs(s->dir, &fs) == 0 && (fs.f_type == TMPFS_MAGIC || fs.f_type == RAMFS_MAGIC))
		return;
	ignore_result(state_open_folder(s, STATE_RESERVE, &folder, ERR_IGNORED));
}

uint64_t reserve_size(const struct store *s)
{
	SCOPED_FD int folder = 0;
	uint64_t total = 0;

	if (open_folder(s, &folder))
		ARRAY_EACH(slot, slots)
			total += size_of(folder, slot);
	return total;
}

static void allocate(int folder, const struct slot *slot, uint64_t size)
{
	SCOPED(draft) file = { 0 };

	if (draft_open(&file, folder, 0600, ERR_IGNORED) &&
	    fallocate(file.fd, 0, 0, (off_t)size) == 0)
		ignore_result(draft_name(&file, slot->name, DRAFT_NEW, ERR_IGNORED));
}

/* The lock keeps two bundles out of one file. A file that was used meanwhile has left the folder.
 */
static bool take(int folder, const struct slot *slot, int *fd)
{
	struct file_id opened, named;

	return io_open(folder, slot->name, O_RDWR | O_NOFOLLOW | O_NONBLOCK, fd, ERR_IGNORED) &&
	       flock(*fd, LOCK_EX | LOCK_NB) == 0 && io_identify(*fd, "", &opened, ERR_IGNORED) &&
	       io_identify(folder, slot->name, &named, ERR_IGNORED) && file_id_equal(opened, named);
}

void reserve_refill(const struct store *s, const struct config *c, const struct inventory *bundles)
{
	SCOPED_FD int folder = 0;
	SCOPED(ledger) active = { 0 };

	if (!open_folder(s, &folder))
		return;
	ledger_read(s, NULL, &active);
	const struct claimed claimed = ledger_sum(&active, bundles);
	ARRAY_EACH(slot, slots) {
		SCOPED_FD int fd = 0;
		const struct store_space space = space_of(s, c);
		const uint64_t capacity =
			MIN(space.max_use, subtract_capped(space.total, space.keep_free));
		const uint64_t total = MIN(capacity / SHARE_OF_STORE, RESERVE_MAX);
		const uint64_t size = total >= RESERVE_MIN ? total / slot->share : 0;
		/* The limits have been lowered since this file was made. */
		if (size_of(folder, slot) > 2 * size && take(folder, slot, &fd))
			unlinkat(folder, slot->name, 0);
		if (size > 0 && size_of(folder, slot) == 0 &&
		    space.free >= add_capped(space.keep_free, claimed.unwritten_bytes + size) &&
		    store_used_bytes(s, bundles) + claimed.disk_bytes + reserve_size(s) + size <=
			    space.max_use)
			allocate(folder, slot, size);
	}
}

bool reserve_store(const struct store *s, const struct stored *bundle, int from, struct err *e)
{
	SCOPED_FD int folder = 0;

	if (!open_folder(s, &folder))
		return err_set(e, ENOSPC, "the store has no reserve");
	ARRAY_EACH(slot, slots) {
		SCOPED_FD int fd = 0;
		if (size_of(folder, slot) < bundle->size || !take(folder, slot, &fd))
			continue;
		return io_copy(from, 0, bundle->size, fd, e) &&
		       (ftruncate(fd, (off_t)bundle->size) == 0 ||
			err_errno(e, "cannot shorten the bundle")) &&
		       store_adopt_file(s, fd, bundle->time_ns, e) &&
		       ((fsync(fd) == 0 &&
			 renameat(folder, slot->name, s->dir, bundle->name) == 0 &&
			 fsync(s->dir) == 0) ||
			err_errno(e, "cannot store it in the reserve"));
	}
	return err_set(e, ENOSPC, "the store's reserve has no room for it");
}
