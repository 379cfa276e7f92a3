#include "capture/memory/restart.h"

#include "base/data/index.h"

#define LOCKS_MAX (16 * MIB)

/* The kernel refuses writers a running program too, but a restart does not write to that. */
static const char *hazard_of(const struct mapping *m)
{
	const struct span path = span_of(m->path);

	if (span_starts(path, "/SYSV"))
		return "a System V segment, which would still count it as attached";
	if (mapping_is_io_ring(m))
		return "an io_uring or AIO ring, which would keep its files and sockets in use";
	if (mapping_is_of_device(m))
		return "a device or kernel object, which would stay in use";
	return NULL;
}

static bool is_named_file(const struct mapping *m)
{
	return m->inode != 0 && !(m->flags & MAPPING_DELETED);
}

/* The loader takes no locks, so the files that have code need no look at /proc/locks. */
static bool list_data_files(const struct mappings *map, struct index *inodes)
{
	SCOPED(index) with_code = { 0 };
	size_t place = 0;

	VEC_EACH(m, map)
		if (is_named_file(m) && m->access & PF_X && !(m->flags & MAPPING_SHARED) &&
		    !index_add(&with_code, INDEX_KEY(m->inode), &place))
			return false;
	VEC_EACH(m, map)
		if (is_named_file(m) &&
		    (m->flags & MAPPING_SHARED ||
		     !index_find(&with_code, INDEX_KEY(m->inode), &place)) &&
		    !index_add(inodes, INDEX_KEY(m->inode), &place))
			return false;
	return true;
}

/*
 * A mapping keeps its open file, and with that every lock but a POSIX one, even if the descriptor
 * was closed. Only inodes are compared, since a map may show another device than /proc/locks does.
 */
static bool check_locks(const struct mappings *map, struct err *e)
{
	SCOPED(index) inodes = { 0 };
	SCOPED(buf) locks = { 0 };

	if (!list_data_files(map, &inodes))
		return err_memory(e);
	if (!index_is_empty(&inodes) &&
	    !io_read_file(AT_FDCWD, "/proc/locks", LOCKS_MAX, &locks, e))
		return false;
	/* As in "3: FLOCK  ADVISORY  WRITE 812 fe:01:5309 0 EOF". A waiter has "->" for its kind.
	 */
	for (struct span lines = buf_span(&locks); lines.len > 0;) {
		struct span line = span_cut(&lines, '\n');
		uint64_t inode = 0;
		size_t place = 0;
		span_word(&line);
		const struct span kind = span_word(&line);
		struct span file = span_cut_last(&line, ':');
		if (!span_is(kind, "POSIX") && !span_is(kind, "->") &&
		    span_to_u64(span_word(&file), 10, &inode) &&
		    index_find(&inodes, INDEX_KEY(inode), &place))
			return err_set(e, EBUSY,
				       "it maps a file that is locked, and would stay locked");
	}
	return true;
}

bool restart_check_hazards(const struct process *p, const struct mappings *map, struct err *e)
{
	if (process_status(p, "HugetlbPages:") > 0)
		return err_set(e, EBUSY, "it has huge pages from the pool, which would stay taken");
	VEC_EACH(m, map) {
		const char *hazard = hazard_of(m);
		if (hazard)
			return err_set(e, EBUSY, "it maps %s", hazard);
	}
	return check_locks(map, e);
}

uint64_t restart_bytes(const struct process *p)
{
	return (process_status(p, "RssAnon:") + process_status(p, "RssShmem:") +
		process_status(p, "VmSwap:") + process_status(p, "VmPTE:")) *
	       KIB;
}
