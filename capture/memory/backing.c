#include "capture/memory/backing.h"

#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "base/data/units.h"

#define MOUNTS_MAX (8 * MIB)

void backing_release(struct backing *b)
{
	fd_release(&b->fd);
}

void tmpfs_devices_release(struct tmpfs_devices *d)
{
	VEC_RELEASE(d);
}

static bool add_mount(struct tmpfs_devices *d, struct span line, struct err *e)
{
	uint64_t minor = 0;

	span_word(&line);
	span_word(&line);
	struct span device = span_word(&line);
	while (line.len > 0 && !span_is(span_word(&line), "-"))
		continue;
	const struct span type = span_word(&line);
	if (!(span_is(type, "tmpfs") || span_is(type, "rootfs")) || !span_skip(&device, "0:") ||
	    !span_to_u64(device, 10, &minor))
		return true;
	return VEC_PUSH(d, e, makedev(0, (unsigned)minor));
}

bool tmpfs_devices_read(struct tmpfs_devices *d, int dir, struct err *e)
{
	SCOPED(buf) mounts = { 0 };
	/* memfds, System V segments and anonymous shared memory all lie in one hidden mount. */
	SCOPED_FD int sample = memfd_create("sample", MFD_CLOEXEC);
	struct file_id id;

	if (sample > 0 && io_identify(sample, "", &id, ERR_IGNORED) && !VEC_PUSH(d, e, id.device))
		return false;
	ignore_result(io_read_file(dir, "mountinfo", MOUNTS_MAX, &mounts, ERR_IGNORED));
	for (struct span lines = buf_span(&mounts); lines.len > 0;)
		if (!add_mount(d, span_cut(&lines, '\n'), e))
			return false;
	return true;
}

/* Asking a file for its type of file system can wait for a server, so few files are asked. */
static bool may_be_on_tmpfs(const struct mapping *m, const struct tmpfs_devices *known)
{
	if (major(m->device) != 0 || m->device == 0)
		return false;
	VEC_EACH(device, known)
		if (*device == m->device)
			return true;
	return m->flags & MAPPING_SHARED;
}

struct backing backing_of(const struct mapping *m, int dir, const struct tmpfs_devices *known)
{
	SCOPED_FD int path = 0;
	struct backing b = { BACKING_HIDDEN };
	struct statfs fs;

	if (mapping_is_anonymous(m))
		return (struct backing){ BACKING_NONE };
	if (m->flags & MAPPING_HUGETLB)
		return b;
	if (!may_be_on_tmpfs(m, known))
		return (struct backing){ BACKING_FILE };
	if (!io_open(dir, path_format("map_files/%lx-%lx", m->start, m->end).text, O_PATH, &path,
		     ERR_IGNORED))
		return b;
	if (fstatfs(path, &fs) != 0 || fs.f_type != TMPFS_MAGIC)
		b.kind = BACKING_FILE;
	else if (io_reopen_regular(path, &b.fd, ERR_IGNORED))
		b.kind = BACKING_TMPFS;
	return b;
}
