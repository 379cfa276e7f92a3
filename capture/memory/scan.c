#include "capture/memory/live.h"

#include <sys/mman.h>

#include "base/sys/parallel.h"
#include "capture/memory/pagemap.h"

/* The pagemap is read a step at a time, and the visitor can give up after each lookahead. */
enum { STEP_PAGES = 32 * 1024, LOOKAHEAD_STEPS = 128 };
#define STEP_BYTES ((uint64_t)STEP_PAGES * host_page_bytes())

struct scan {
	const struct live_memory *memory;
	uint64_t at, end;
	enum read_method method; /* for present pages */
	struct page_visitor visitor;
};

/* Guard pages and poisoned ones count as swapped too, and cannot be read. */
static bool visit(const struct scan *s, uint64_t start, uint64_t end, bool is_present,
		  struct err *e)
{
	return s->visitor.visit(s->visitor.context, start, end - start,
				is_present ? s->method : READ_LENIENT, e);
}

static bool visit_region(void *context, struct page_region r, struct err *e)
{
	return visit(context, r.start, r.end, r.categories & PAGE_IS_IN_MEMORY, e);
}

/* Leaves `at` short of the end if the kernel lacks PAGEMAP_SCAN. */
static bool scan_by_ioctl(struct scan *s, struct err *e)
{
	static const struct page_query with_data = { .inverted = PAGE_IS_ZERO_PAGE,
						     .required = PAGE_IS_ZERO_PAGE,
						     .any_of = PAGE_IS_IN_MEMORY | PAGE_IS_IN_SWAP,
						     .returned = PAGE_IS_IN_MEMORY };

	return pagemap_scan(s->memory->pagemap, with_data, &s->at, s->end,
			    (struct region_visitor){ visit_region, s }, e) ||
	       e->code == ENOTSUP;
}

/* The frame of the kernel's shared zero page; 0 unless we are root. */
static uint64_t zero_frame(void)
{
	SCOPED_FD int pagemap = 0;
	uint64_t entry = 0;
	void *page = mmap(NULL, host_page_bytes(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (page == MAP_FAILED)
		return 0;
	if (*(volatile const uint8_t *)page == 0 &&
	    io_open(AT_FDCWD, "/proc/self/pagemap", O_RDONLY, &pagemap, ERR_IGNORED))
		ignore_result(reader_le(reader_of_fd(&pagemap),
					(uintptr_t)page / host_page_bytes() * sizeof entry,
					sizeof entry, &entry));
	munmap(page, host_page_bytes());
	return entry & ENTRY_PRESENT ? entry & ENTRY_FRAME : 0;
}

static uint64_t state_of(uint64_t entry, uint64_t zero)
{
	const bool is_zero = zero != 0 && entry & ENTRY_PRESENT && (entry & ENTRY_FRAME) == zero;
	return is_zero ? 0 : entry & ENTRY_STATE;
}

static bool read_entries(const struct scan *s, uint64_t address, uint64_t *entries, size_t count,
			 struct err *e)
{
	int pagemap = s->memory->pagemap;
	return reader_read(reader_of_fd(&pagemap), address / host_page_bytes() * sizeof *entries,
			   entries, count * sizeof *entries, e) ||
	       err_about(e, "its pagemap");
}

static bool is_blank(const uint64_t *entries, size_t count)
{
	return state_of(entries[0], 0) == 0 &&
	       memcmp(entries, entries + 1, (count - 1) * sizeof *entries) == 0;
}

struct lookahead {
	const struct scan *scan;
	atomic_uint_fast64_t blank_steps; /* falls to the first step that is found in use */
};

static void lower_to(atomic_uint_fast64_t *least, uint64_t value)
{
	uint_fast64_t known = atomic_load(least);
	while (value < known && !atomic_compare_exchange_weak(least, &known, value))
		continue;
}

static bool look_ahead(struct tasks *t, void *context, struct err *e)
{
	struct lookahead *l = context;
	SCOPED_FREE uint64_t *entries = malloc(STEP_PAGES * sizeof *entries);
	if (!entries)
		return err_memory(e);
	for (uint64_t step = 0; tasks_take(t, &step) && step < atomic_load(&l->blank_steps);) {
		if (!read_entries(l->scan, l->scan->at + step * STEP_BYTES, entries, STEP_PAGES, e))
			return false;
		if (!is_blank(entries, STEP_PAGES))
			lower_to(&l->blank_steps, step);
	}
	return true;
}

/* An unused TiB has 2 GiB of pagemap entries, so all cores share the reading. */
static bool skip_blanks(struct scan *s, struct err *e)
{
	const uint64_t steps = MIN((s->end - s->at) / STEP_BYTES, LOOKAHEAD_STEPS);
	struct lookahead l = { s, steps };
	if (steps > 0 && !parallel_run(steps, look_ahead, &l, e))
		return false;
	s->at += atomic_load(&l.blank_steps) * STEP_BYTES;
	return true;
}

static bool visit_entries(const struct scan *s, const uint64_t *entries, size_t count,
			  uint64_t zero, struct err *e)
{
	for (size_t first = 0, next = 0; first < count; first = next) {
		const uint64_t state = state_of(entries[first], zero);
		for (next = first + 1; next < count && state_of(entries[next], zero) == state;)
			next++;
		if (state != 0 &&
		    !visit(s, s->at + first * host_page_bytes(), s->at + next * host_page_bytes(),
			   state & ENTRY_PRESENT, e))
			return false;
	}
	return true;
}

static bool scan_by_reading(struct scan *s, struct err *e)
{
	enum { ZERO_CHECK_MIN_PAGES = 256 };
	const uint64_t pages = (s->end - s->at) / host_page_bytes();
	if (pages == 0)
		return true;
	const uint64_t zero = pages >= ZERO_CHECK_MIN_PAGES ? zero_frame() : 0;
	SCOPED_FREE uint64_t *entries = malloc(MIN(pages, STEP_PAGES) * sizeof *entries);
	if (!entries)
		return err_memory(e);
	while (s->at < s->end) {
		const size_t count = MIN((s->end - s->at) / host_page_bytes(), STEP_PAGES);
		if (!read_entries(s, s->at, entries, count, e))
			return false;
		const bool was_blank = is_blank(entries, count);
		if (!was_blank && !visit_entries(s, entries, count, zero, e))
			return false;
		s->at += count * host_page_bytes();
		if (was_blank && !skip_blanks(s, e))
			return false;
		if (!visit(s, s->at, s->at, false, e)) /* lets the visitor give up */
			return false;
	}
	return true;
}

/* Reading a hole in shared memory would fill it, at the process's expense. */
static bool scan_shared(struct scan *s, const struct mapping *mapping, int fd, struct err *e)
{
	const uint64_t shift = mapping->start - mapping->offset;
	while (s->at < s->end) {
		const off_t data = lseek(fd, (off_t)(s->at - shift), SEEK_DATA);
		if (data < 0)
			return errno == ENXIO || err_errno(e, "cannot search its shared memory");
		const off_t hole = lseek(fd, data, SEEK_HOLE);
		const uint64_t start = round_down((uint64_t)data, host_page_bytes()) + shift;
		if (hole <= data || start >= s->end || start < s->at)
			break;
		s->at = start + MIN(s->end - start,
				    round_up((uint64_t)hole, host_page_bytes()) - (start - shift));
		if (!visit(s, start, s->at, false, e))
			return false;
	}
	return true;
}

static bool scan_copy(const struct scan *s, struct err *e)
{
	for (uint64_t start = s->at, end = s->end;
	     page_copy_find_run(s->memory->copy, &start, &end); start = end, end = s->end)
		if (!visit(s, start, end, false, e))
			return false;
	return true;
}

/* A private mapping of a file shows the file wherever the process has not written. */
static bool shows_file(const struct mapping *m)
{
	return !mapping_is_anonymous(m) && !(m->flags & (MAPPING_SHARED | MAPPING_HUGETLB));
}

bool live_memory_scan_is_partial(const struct live_memory *m, const struct mapping *mapping)
{
	if (mapping->flags & MAPPING_COPIED)
		return mapping->flags & MAPPING_PARTLY_HIDDEN;
	if (mapping->resident_bytes - mapping->swap_bytes >= mapping_size(mapping) ||
	    shows_file(mapping))
		return false;
	SCOPED(backing) backing = backing_of(mapping, m->dir, &m->tmpfs);
	return backing.kind == BACKING_HIDDEN;
}

bool live_memory_scan(const struct live_memory *m, const struct mapping *mapping, uint64_t len,
		      struct page_visitor visitor, struct err *e)
{
	const bool is_exclusive = mapping_is_anonymous(mapping) && mapping->access & PF_R &&
				  !(mapping->flags & (MAPPING_SHARES_PAGES | MAPPING_USERFAULT));
	struct scan s = { m, mapping->start, mapping->start + len,
			  is_exclusive ? READ_EXCLUSIVE : READ_PRESENT, visitor };
	if (mapping->flags & MAPPING_COPIED)
		return scan_copy(&s, e);
	if (shows_file(mapping))
		return visit(&s, s.at, s.end, false, e);
	SCOPED(backing) backing = backing_of(mapping, m->dir, &m->tmpfs);
	if (backing.kind == BACKING_FILE)
		return visit(&s, s.at, s.end, false, e);
	if (backing.kind == BACKING_TMPFS)
		return scan_shared(&s, mapping, backing.fd, e);
	return scan_by_ioctl(&s, e) && scan_by_reading(&s, e);
}

static bool add_bytes(void *context, uint64_t address, uint64_t len, enum read_method method,
		      struct err *e)
{
	(void)address;
	(void)method;
	(void)e;
	*(uint64_t *)context += len;
	return true;
}

void live_memory_count_resident(const struct live_memory *m, struct mappings *map)
{
	VEC_EACH(mapping, map) {
		struct scan s = { m, mapping->start, mapping->end,
				  .visitor = { add_bytes, &mapping->resident_bytes } };
		const bool is_only_reserved =
			mapping->access == 0 && !(mapping->flags & MAPPING_DUMPED);
		if (!is_only_reserved && mapping->start <= INT64_MAX)
			ignore_result(scan_by_ioctl(&s, ERR_IGNORED) &&
				      scan_by_reading(&s, ERR_IGNORED));
	}
}

/* Ends the scan at the first page, with ERR_OVER_LIMIT. */
static bool note_first_page(void *context, uint64_t address, uint64_t len, enum read_method method,
			    struct err *e)
{
	(void)method;
	*(uint64_t *)context = address;
	return len == 0 || err_set(e, ERR_OVER_LIMIT, "one page is enough");
}

/* The kernel goes by the mapping's permissions, so one page tells for all. */
bool live_memory_is_refused(const struct live_memory *m, const struct mapping *mapping)
{
	uint64_t first = 0;
	uint8_t byte = 0;
	struct err e;

	if (mapping->access & PF_R || mapping->flags & MAPPING_COPIED ||
	    mapping->start > INT64_MAX ||
	    live_memory_scan(m, mapping, mapping_dump_size(mapping, m->mappings->filter),
			     (struct page_visitor){ note_first_page, &first }, &e) ||
	    e.code != ERR_OVER_LIMIT)
		return false;
	SCOPED(backing) backing = backing_of(mapping, m->dir, &m->tmpfs);
	if (backing.kind == BACKING_TMPFS && mapping->flags & MAPPING_SHARED)
		return false; /* it is read from its file */
	return pread(m->mem, &byte, 1, (off_t)first) < 0 && errno == EIO;
}
