#include "capture/memory/tracking.h"

#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/sys/clock.h"
#include "base/sys/linux.h"
#include "base/sys/parallel.h"
#include "capture/memory/pagemap.h"

#define FEATURE_ASYNC_PROTECTION (UINT64_C(1) << 15)

/* A cut within a huge page would split that page. */
#define HUGE_PAGE (host_page_bytes() / sizeof(uint64_t) * host_page_bytes())
/* The resident memory of a slice that is searched, and of one that is unregistered. */
#define SEARCH_SLICE (64 * MIB)
#define REMOVAL_SLICE (128 * MIB)
/* A mapping with less in memory than this is never split. */
#define WHOLE_MAX (256 * MIB)
/* Lets the threads that waited for the lock run before we take it again. */
#define REMOVAL_REST (200 * UINT64_C(1000))
/* Looking at this many bytes of unchanged pages costs less than another system call. */
#define WINDOW_GAP (256 * KIB)

/* The kernel has a short cut for exactly this query. */
static const struct page_query quick_query = { .required = PAGE_IS_UNPROTECTED,
					       .returned = PAGE_IS_UNPROTECTED };

void tracking_release(struct tracking *t)
{
	fd_release(&t->userfault);
}

bool tracking_begin(struct tracking *t, int *userfault, struct err *e)
{
	t->userfault = TAKE(*userfault);
	return ioctl(t->userfault, UFFDIO_API,
		     &(struct uffdio_api){ UFFD_API, FEATURE_ASYNC_PROTECTION }) == 0 ||
	       err_set(e, ENOTSUP, "this kernel has no asynchronous write protection");
}

bool tracking_add(const struct tracking *t, const struct mapping *m, struct err *e)
{
	struct uffdio_register request = { { m->start, mapping_size(m) }, UFFDIO_REGISTER_MODE_WP };

	return ioctl(t->userfault, UFFDIO_REGISTER, &request) == 0 || errno != EBUSY ||
	       err_set(e, EBUSY, "its memory is registered with another userfaultfd");
}

static bool ignore_region(void *context, struct page_region region, struct err *e)
{
	(void)context;
	(void)region;
	(void)e;
	return true;
}

/* This query matches no tracked mapping, so the kernel looks at no page table. */
bool tracking_covers(const struct tracking *t, uint64_t start, uint64_t end)
{
	static const struct page_query untracked = { SCAN_ONLY_TRACKED, PAGE_IS_TRACKED,
						     PAGE_IS_TRACKED };

	return pagemap_scan(t->pagemap, untracked, &start, end,
			    (struct region_visitor){ ignore_region }, ERR_IGNORED);
}

/*
 * Memory that was given back can lose its page table, which the quick scan of older kernels then
 * passes over. We try it on ourselves.
 */
static bool quick_scan_lists_holes(void)
{
	SCOPED_FD int userfault = (int)syscall(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY);
	SCOPED_FD int pagemap = 0;
	SCOPED(tracking) own = { 0 };
	void *area = mmap(NULL, 2 * HUGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (area == MAP_FAILED)
		return false;
	const uint64_t start = round_up((uintptr_t)area, HUGE_PAGE);
	const struct mapping hole = { start, start + HUGE_PAGE };
	const bool is_listed =
		io_open(AT_FDCWD, "/proc/self/pagemap", O_RDONLY, &pagemap, ERR_IGNORED) &&
		tracking_begin(&own, &userfault, ERR_IGNORED) &&
		tracking_add(&own, &hole, ERR_IGNORED) &&
		pagemap_has_match(pagemap, quick_query, hole.start, hole.end);
	munmap(area, 2 * HUGE_PAGE);
	return is_listed;
}

bool tracking_check_kernel(struct tracking *t, struct err *e)
{
	/* An empty range has nothing that is not tracked. */
	if (!tracking_covers(t, 0, host_page_bytes()))
		return err_set(e, ENOTSUP,
			       "this kernel has no PAGEMAP_SCAN, which came with Linux 6.7");
	t->has_quick_scan = quick_scan_lists_holes();
	return true;
}

/* Where the slice that starts at `at` ends, if slices are to have about `resident` bytes each. */
static uint64_t end_of_slice(const struct mapping *m, uint64_t at, uint64_t resident)
{
	const uint64_t count = divide_up(m->resident_bytes, resident);

	return count <= 1 ? m->end : MIN(round_up(at + mapping_size(m) / count, HUGE_PAGE), m->end);
}

void tracking_remove(const struct tracking *t, const struct mapping *m)
{
	for (uint64_t at = m->start, end = 0; at < m->end; at = end) {
		end = m->resident_bytes < WHOLE_MAX ? m->end : end_of_slice(m, at, REMOVAL_SLICE);
		if (ioctl(t->userfault, UFFDIO_UNREGISTER,
			  &(struct uffdio_range){ at, end - at }) != 0)
			return;
		clock_sleep(REMOVAL_REST);
	}
}

void slices_release(struct slices *all)
{
	VEC_EACH(s, all)
		VEC_RELEASE(&s->changes);
	VEC_RELEASE(all);
}

bool slices_add(struct slices *all, const struct mapping *m, uint64_t start, uint64_t end,
		struct err *e)
{
	for (uint64_t at = start, next = 0; at < end; at = next) {
		next = MIN(end_of_slice(m, at, SEARCH_SLICE), end);
		if (!VEC_PUSH(all, e, (struct slice){ at, next }))
			return false;
	}
	return true;
}

/*
 * The search of one slice. The quick scan finds windows in which something has changed, and a
 * slower one then tells what.
 */
struct slice_search {
	const struct tracking *tracking;
	enum search kind;
	struct slice *slice;
	uint64_t at, window_end;
};

static bool add_change(struct slice_search *s, uint64_t end, enum page_state state, struct err *e)
{
	const struct page_change change = { s->at, end, state };

	s->at = end;
	return change.start >= end || VEC_PUSH(&s->slice->changes, e, change);
}

static bool note_region(void *context, struct page_region r, struct err *e)
{
	struct slice_search *s = context;

	if (!add_change(s, r.start, PAGES_ARE_ZERO, e))
		return false;
	if (r.categories & PAGE_IS_ZERO_PAGE)
		return add_change(s, r.end, PAGES_ARE_ZERO, e);
	if (r.categories & PAGE_IS_UNPROTECTED || s->kind == SEARCH_ALL)
		return add_change(s, r.end,
				  r.categories & PAGE_IS_IN_MEMORY ? PAGES_ARE_IN_MEMORY
								   : PAGES_ARE_IN_SWAP,
				  e);
	s->at = r.end;
	return true;
}

static bool search_window(struct slice_search *s, struct err *e)
{
	const struct page_query existing = {
		.flags = s->kind == SEARCH_LAST ? 0 : SCAN_PROTECTS,
		.any_of = PAGE_IS_IN_MEMORY | PAGE_IS_IN_SWAP,
		.returned = PAGE_IS_IN_MEMORY | PAGE_IS_UNPROTECTED | PAGE_IS_ZERO_PAGE,
	};
	uint64_t at = s->at;

	return pagemap_scan(s->tracking->pagemap, existing, &at, s->window_end,
			    (struct region_visitor){ note_region, s }, e) &&
	       add_change(s, s->window_end, PAGES_ARE_ZERO, e);
}

static bool widen_window(void *context, struct page_region r, struct err *e)
{
	struct slice_search *s = context;

	if (s->at == s->window_end || r.start - s->window_end > WINDOW_GAP) {
		if (!search_window(s, e))
			return false;
		s->at = r.start;
	}
	s->window_end = r.end;
	return true;
}

static bool search_slice(struct slice_search s, struct err *e)
{
	const bool is_quick = s.tracking->has_quick_scan && s.kind != SEARCH_ALL;
	uint64_t at = s.slice->start;

	s.at = at;
	s.window_end = is_quick ? at : s.slice->end;
	return (!is_quick || pagemap_scan(s.tracking->pagemap, quick_query, &at, s.slice->end,
					  (struct region_visitor){ widen_window, &s }, e)) &&
	       search_window(&s, e);
}

struct searching {
	struct slice_search each;
	struct slices *slices;
};

static bool search_slices(struct tasks *tasks, void *context, struct err *e)
{
	const struct searching *work = context;
	struct slice_search s = work->each;

	for (uint64_t n = 0; tasks_take(tasks, &n);) {
		s.slice = &work->slices->items[n];
		if (!search_slice(s, e))
			return false;
	}
	return true;
}

bool tracking_search(const struct tracking *t, enum search kind, struct slices *slices,
		     struct err *e)
{
	/* While the process runs, it needs the other cores more than we do. */
	return parallel_run_on(kind == SEARCH_LAST ? PARALLEL_MAX : 1, slices->len, search_slices,
			       &(struct searching){ { t, kind }, slices }, e);
}
