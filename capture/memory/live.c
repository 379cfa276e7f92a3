#include "capture/memory/live.h"

#include <sys/uio.h>

void live_memory_release(struct live_memory *m)
{
	fd_release(&m->mem);
	fd_release(&m->pagemap);
}

bool live_memory_open(struct live_memory *m, const struct process *p,
		      const struct mappings *mappings, struct err *e)
{
	*m = (struct live_memory){ .tid = p->tid, .dir = p->dir, .mappings = mappings };
	return io_open(p->dir, "mem", O_RDONLY, &m->mem, e) &&
	       io_open(p->dir, "pagemap", O_RDONLY, &m->pagemap, e);
}

/* The legacy vsyscall page is the same in every process, and /proc does not give it. */
static void read_vsyscall(const struct live_memory *m, uint64_t address, uint8_t *into, size_t len)
{
	const struct mapping *mapping = mappings_find(m->mappings, address);
	memset(into, 0, len);
	if (mapping && mapping->access & PF_R && strcmp(mapping->path, "[vsyscall]") == 0)
		memcpy(into, pointer_of(address), MIN(len, mapping->end - address));
}

bool live_memory_read(const struct live_memory *m, enum read_method method, uint64_t address,
		      uint8_t *into, size_t len, struct err *e)
{
	size_t done = 0;
	if (address > INT64_MAX) {
		read_vsyscall(m, address, into, len);
		return true;
	}
	if (method == READ_EXCLUSIVE) {
		const struct iovec ours = { into, len }, theirs = { pointer_of(address), len };
		const ssize_t n = process_vm_readv(m->tid, &ours, 1, &theirs, 1, 0);
		done = (size_t)MAX(n, 0);
	}
	while (done < len) {
		ssize_t n = pread(m->mem, into + done, len - done, (off_t)(address + done));
		if (n == 0)
			return err_set(e, ESRCH, "the process ended while its memory was read");
		if (n < 0 && (errno != EIO || method != READ_LENIENT))
			return err_errno(e, "cannot read its memory");
		if (n < 0) {
			n = (ssize_t)MIN(len - done, PAGE_BYTES - (address + done) % PAGE_BYTES);
			memset(into + done, 0, (size_t)n);
		}
		done += (size_t)n;
	}
	return true;
}

static bool read_dumpable(void *context, uint64_t address, uint8_t *into, size_t len, struct err *e)
{
	const struct live_memory *m = context;
	for (uint64_t at = address; at < address + len;) {
		const struct mapping *found = mappings_find(m->mappings, at);
		struct mapping mapping = found ? *found : (struct mapping){ 0 };
		/* The map may be stale, and any write since then would have set this flag. */
		mapping.flags |= mapping.access & PF_W ? MAPPING_WRITTEN : 0;
		if (!found ||
		    at - mapping.start >= mapping_dump_size(&mapping, m->mappings->filter))
			return err_set(e, ENODATA, "a core does not hold that address");
		at = mapping.start + mapping_dump_size(&mapping, m->mappings->filter);
	}
	return live_memory_read(m, READ_LENIENT, address, into, len, e);
}

struct reader live_memory_reader(struct live_memory *m)
{
	return (struct reader){ read_dumpable, m };
}
