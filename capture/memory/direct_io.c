#include "capture/memory/direct_io.h"

#include <sys/syscall.h>

enum { FDS_MAX = 1 << 21 };

static bool is_direct(const struct process *p, pid_t fd)
{
	SCOPED(buf) info = { 0 };
	uint64_t flags = 0;

	return io_read_file(p->dir, path_format("fdinfo/%d", fd).text, MIB, &info, ERR_IGNORED) &&
	       span_to_u64(span_trim(span_field(buf_span(&info), "flags:")), 8, &flags) &&
	       flags & O_DIRECT;
}

static bool has_pinned_pages(const struct process *p)
{
	SCOPED(buf) status = { 0 };

	return io_read_file(p->dir, "status", STATUS_MAX, &status, ERR_IGNORED) &&
	       status_first(buf_span(&status), "VmPin:") > 0;
}

bool direct_io_check(const struct process *p, const struct mappings *map, struct err *e)
{
	SCOPED(ids) fds = { 0 };
	bool has_ring = false;

	if (has_pinned_pages(p))
		return err_set(e, ENOTSUP, "it has pinned pages, which a device can write unseen");
	VEC_EACH(m, map) {
		if (mapping_is_of_device(m) && m->path[0] == '/')
			return err_set(e, ENOTSUP,
				       "it maps a device, which can write to it unseen");
		has_ring = has_ring || mapping_is_io_ring(m);
	}
	if (has_ring && !ids_list(p->dir, "fd", FDS_MAX, &fds, e))
		return false;
	VEC_EACH(fd, &fds)
		if (is_direct(p, *fd))
			return err_set(
				e, ENOTSUP,
				"it uses asynchronous direct I/O, which writes to it unseen");
	return true;
}

static bool may_be_reading(const struct process *p, pid_t tid)
{
	static const uint64_t reads[] = { SYS_read,   SYS_pread64, SYS_readv,
					  SYS_preadv, SYS_preadv2, SYS_ioctl };
	SCOPED(buf) text = { 0 };
	uint64_t number = 0;

	if (!io_read_file(p->dir, path_format("task/%d/syscall", tid).text, KIB, &text,
			  ERR_IGNORED))
		return true;
	struct span line = buf_span(&text);
	const struct span call = span_word(&line);
	if (!span_to_u64(call, 10, &number))
		return !span_is(call, "-1"); /* or else it is "running" */
	ARRAY_EACH(each, reads)
		if (*each == number)
			return true;
	return false;
}

bool direct_io_list_threads(const struct process *p, struct ids *out, struct err *e)
{
	SCOPED(ids) all = { 0 };

	if (!ids_list(p->dir, "task", THREADS_MAX, &all, e))
		return false;
	VEC_EACH(tid, &all)
		if (may_be_reading(p, *tid) && !VEC_PUSH(out, e, *tid))
			return false;
	return true;
}
