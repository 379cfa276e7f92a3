#include "capture/memory/live.h"

#include <sys/sysmacros.h>
#include <sys/uio.h>

#include "capture/memory/pagemap.h"

/* The most that is charged to the process between two looks at its room. */
enum { STEP_PAGES = 128 };

void live_memory_release(struct live_memory *m)
{
	fd_release(&m->mem);
	fd_release(&m->pagemap);
	tmpfs_devices_release(&m->tmpfs);
	if (m->headroom)
		headroom_release(m->headroom);
	free(TAKE(m->headroom));
}

bool live_memory_open(struct live_memory *m, const struct process *p,
		      const struct mappings *mappings, struct err *e)
{
	*m = (struct live_memory){ .tid = p->tid, .dir = p->dir, .mappings = mappings };
	m->headroom = malloc(sizeof *m->headroom);
	if (!m->headroom)
		return err_memory(e);
	*m->headroom = (struct headroom)HEADROOM_OF(p);
	return tmpfs_devices_read(&m->tmpfs, p->dir, e) &&
	       io_open(p->dir, "mem", O_RDONLY, &m->mem, e) &&
	       io_open(p->dir, "pagemap", O_RDONLY, &m->pagemap, e);
}

void live_memory_cut_off(const struct live_memory *m)
{
	SCOPED_FD int nothing = 0;

	if (io_open(AT_FDCWD, "/dev/null", O_RDONLY, &nothing, ERR_IGNORED))
		dup3(nothing, m->mem, O_CLOEXEC);
}

/* The legacy vsyscall page is the same in every process, and /proc does not give it. */
static void read_vsyscall(const struct live_memory *m, uint64_t address, uint8_t *into, size_t len)
{
	const struct mapping *mapping = mappings_find(m->mappings, address);
	memset(into, 0, len);
	if (mapping && mapping->access & PF_R && strcmp(mapping->path, "[vsyscall]") == 0)
		memcpy(into, pointer_of(address), MIN(len, mapping->end - address));
}

static bool report_end(struct err *e)
{
	return err_set(e, ESRCH, "the process ended while its memory was read");
}

/* Reads the leading pieces that are READ_EXCLUSIVE, and returns how many of them came whole. */
static size_t read_exclusive(const struct live_memory *m, const struct piece *pieces, size_t count)
{
	struct iovec ours[PIECES_PER_CALL], theirs[PIECES_PER_CALL];
	size_t asked = 0, whole = 0;

	for (; asked < MIN(count, PIECES_PER_CALL) && pieces[asked].method == READ_EXCLUSIVE;
	     asked++) {
		ours[asked] = (struct iovec){ pieces[asked].into, pieces[asked].len };
		theirs[asked] =
			(struct iovec){ pointer_of(pieces[asked].address), pieces[asked].len };
	}
	if (asked == 0 || m->tid == 0)
		return 0;
	for (ssize_t left = process_vm_readv(m->tid, ours, asked, theirs, asked, 0);
	     whole < asked && left >= (ssize_t)pieces[whole].len; whole++)
		left -= (ssize_t)pieces[whole].len;
	return whole;
}

/* Faults in whatever is absent. */
static bool read_through_process(const struct live_memory *m, struct piece p, struct err *e)
{
	size_t done = p.method == READ_EXCLUSIVE && read_exclusive(m, &p, 1) == 1 ? p.len : 0;

	while (done < p.len) {
		ssize_t n = pread(m->mem, p.into + done, p.len - done, (off_t)(p.address + done));
		if (n == 0)
			return report_end(e);
		if (n < 0 && (errno != EIO || p.method != READ_LENIENT))
			return err_errno(e, "cannot read its memory");
		if (n < 0) {
			n = (ssize_t)MIN(p.len - done,
					 host_page_bytes() -
						 (p.address + done) % host_page_bytes());
			memset(p.into + done, 0, (size_t)n);
		}
		done += (size_t)n;
	}
	return true;
}

/* This neither fills a hole nor adds to the process's resident size. */
static bool read_from_tmpfs(const struct live_memory *m, const struct mapping *mapping, int fd,
			    struct piece p, struct err *e)
{
	const uint64_t offset = mapping->offset + (p.address - mapping->start);

	if (!headroom_spend(m->headroom, MIN(p.len, mapping->swap_bytes), e))
		return false;
	for (size_t done = 0; done < p.len;) {
		const ssize_t n = pread(fd, p.into + done, p.len - done, (off_t)(offset + done));
		if (n < 0)
			return err_errno(e, "cannot read its shared memory");
		if (n == 0)
			memset(p.into + done, 0, p.len - done);
		done = n == 0 ? p.len : done + (size_t)n;
	}
	return true;
}

/* Every page of the piece has this state in the pagemap. */
static bool read_alike(const struct live_memory *m, const struct mapping *mapping,
		       struct backing backing, uint64_t state, struct piece p, struct err *e)
{
	if (state == 0 && backing.kind == BACKING_TMPFS)
		return read_from_tmpfs(m, mapping, backing.fd, p, e);
	const bool is_charged =
		state == ENTRY_SWAPPED || (state == 0 && backing.kind == BACKING_HIDDEN);
	return (!is_charged ||
		headroom_spend(m->headroom, round_up(p.len, host_page_bytes()), e)) &&
	       read_through_process(m, p, e);
}

static struct piece part_of(struct piece p, uint64_t start, uint64_t end)
{
	start = MAX(start, p.address);
	end = MIN(end, p.address + p.len);
	return (struct piece){ start, p.into + (start - p.address), end - start, p.method };
}

/* For at most STEP_PAGES pages. */
static bool read_by_state(const struct live_memory *m, const struct mapping *mapping,
			  struct backing backing, struct piece p, struct err *e)
{
	const uint64_t page = p.address / host_page_bytes();
	const size_t count = divide_up(p.address + p.len, host_page_bytes()) - page;
	uint64_t entries[STEP_PAGES];
	const ssize_t n = pread(m->pagemap, entries, count * sizeof *entries,
				(off_t)(page * sizeof *entries));

	if (n != (ssize_t)(count * sizeof *entries))
		return n < 0 ? err_errno(e, "cannot read its pagemap") : report_end(e);
	for (size_t first = 0, next = 0; first < count; first = next) {
		const uint64_t state = entries[first] & ENTRY_STATE;
		for (next = first + 1; next < count && (entries[next] & ENTRY_STATE) == state;)
			next++;
		if (!read_alike(m, mapping, backing, state,
				part_of(p, (page + first) * host_page_bytes(),
					(page + next) * host_page_bytes()),
				e))
			return false;
	}
	return true;
}

static bool read_in_mapping(const struct live_memory *m, const struct mapping *mapping,
			    struct piece p, struct err *e)
{
	const uint64_t step = STEP_PAGES * host_page_bytes();

	if (mapping->flags & MAPPING_COPIED) {
		page_copy_read(m->copy, p.address, p.into, p.len);
		return true;
	}
	SCOPED(backing) backing = backing_of(mapping, m->dir, &m->tmpfs);
	const bool is_all_in_file =
		backing.kind == BACKING_TMPFS && mapping->flags & MAPPING_SHARED;

	/* Any page of a process that is swapping may have left since we last looked. */
	if (m->mappings->swap_bytes == 0 &&
	    (backing.kind == BACKING_NONE || backing.kind == BACKING_FILE))
		return read_through_process(m, p, e);
	for (uint64_t at = round_down(p.address, step); at < p.address + p.len; at += step) {
		const struct piece part = part_of(p, at, at + step);
		if (is_all_in_file ? !read_from_tmpfs(m, mapping, backing.fd, part, e)
				   : !read_by_state(m, mapping, backing, part, e))
			return false;
	}
	return true;
}

bool live_memory_read(const struct live_memory *m, enum read_method method, uint64_t address,
		      uint8_t *into, size_t len, struct err *e)
{
	const struct piece all = { address, into, len, method };

	if (address > INT64_MAX) {
		read_vsyscall(m, address, into, len);
		return true;
	}
	for (uint64_t at = address; at < address + len;) {
		const struct mapping *mapping = mappings_find(m->mappings, at);
		const struct piece p = part_of(all, at, mapping ? mapping->end : UINT64_MAX);
		if (mapping ? !read_in_mapping(m, mapping, p, e) : !read_through_process(m, p, e))
			return false;
		at += p.len;
	}
	return true;
}

bool live_memory_read_pieces(const struct live_memory *m, const struct piece *pieces, size_t count,
			     struct err *e)
{
	for (size_t done = 0; done < count;) {
		const struct piece *p = &pieces[done];
		const size_t whole =
			m->mappings->swap_bytes == 0 ? read_exclusive(m, p, count - done) : 0;
		if (whole == 0 && !live_memory_read(m, p->method, p->address, p->into, p->len, e))
			return false;
		done += MAX(whole, 1);
	}
	return true;
}

static bool check_room(const struct live_memory *m, bool fills_holes, struct err *e)
{
	uint64_t swapped = 0, holes = 0;

	VEC_EACH(mapping, m->mappings) {
		const uint64_t size = mapping->flags & MAPPING_COPIED
					      ? 0
					      : mapping_dump_size(mapping, m->mappings->filter);
		swapped += MIN(size, mapping->swap_bytes);
		if (fills_holes && mapping->flags & MAPPING_SHARED &&
		    !(mapping->flags & MAPPING_HUGETLB) && major(mapping->device) == 0)
			holes += subtract_capped(size, mapping->resident_bytes);
	}
	return headroom_check(m->headroom, swapped + holes, mappings_estimate(m->mappings) + holes,
			      e);
}

bool live_memory_check_room(const struct live_memory *m, struct err *e)
{
	return check_room(m, false, e);
}

bool live_memory_check_room_to_dump(const struct live_memory *m, struct err *e)
{
	return check_room(m, true, e);
}

static bool read_dumpable(void *context, uint64_t address, uint8_t *into, size_t len, struct err *e)
{
	const struct live_memory *m = context;
	enum read_method method = READ_LENIENT;
	for (uint64_t at = address; at < address + len;) {
		const struct mapping *found = mappings_find(m->mappings, at);
		struct mapping mapping = found ? *found : (struct mapping){ 0 };
		/* The map may be stale, and any write since then would have set this flag. */
		mapping.flags |= mapping.access & PF_W ? MAPPING_WRITTEN : 0;
		if (!found ||
		    at - mapping.start >= mapping_dump_size(&mapping, m->mappings->filter))
			return err_set(e, ENODATA, "a core does not hold that address");
		/* The kernel may refuse us such a page, though it holds data. */
		method = mapping.access & PF_R ? method : READ_PRESENT;
		at = mapping.start + mapping_dump_size(&mapping, m->mappings->filter);
	}
	return live_memory_read(m, method, address, into, len, e);
}

struct reader live_memory_reader(struct live_memory *m)
{
	return (struct reader){ read_dumpable, m };
}
