#include "capture/memory/precopy.h"

#include "capture/memory/pagemap.h"

/* Mappings with less in memory are unregistered together, when the userfaultfd is closed. */
#define REMOVAL_MIN (4 * MIB)

static bool can_be_tracked(const struct mapping *m)
{
	return mapping_is_anonymous(m) && !(m->flags & (MAPPING_HUGETLB | MAPPING_DROPPABLE));
}

/* A process that has a userfaultfd of its own is not pre-copied, so this one is ours. */
static bool is_tracked(const struct mapping *m)
{
	return m->flags & MAPPING_USERFAULT;
}

static bool is_searched(const struct mapping *m)
{
	return is_tracked(m) && !(m->flags & MAPPING_DONT_DUMP);
}

static bool is_alike(const struct mapping *a, const struct mapping *b)
{
	return a && a->start == b->start && a->end == b->end && a->access == b->access &&
	       a->offset == b->offset && a->inode == b->inode && a->device == b->device;
}

/* A mapping whose bounds have changed may be about to change again, so it is never split. */
void precopy_release(struct precopy *p)
{
	if (p->tracking.userfault > 0)
		VEC_EACH(m, p->map)
			if (is_tracked(m) && m->resident_bytes >= REMOVAL_MIN &&
			    is_alike(mappings_find(&p->first_map, m->start), m))
				tracking_remove(&p->tracking, m);
	tracking_release(&p->tracking);
	mappings_release(&p->first_map);
	slices_release(&p->fresh);
	copier_release(&p->copier);
}

/* A mapping that has taken the place of one just like it is not registered. */
static bool is_all_tracked(const struct precopy *p)
{
	const struct mapping *first = NULL, *last = VEC_LAST(p->map);

	VEC_EACH(m, p->map) {
		if (!can_be_tracked(m))
			continue;
		first = first ? first : m;
		if (!is_tracked(m))
			return false;
		if (m != last && can_be_tracked(m + 1))
			continue;
		if (!tracking_covers(&p->tracking, TAKE(first)->start, m->end))
			return false;
	}
	return true;
}

bool precopy_knows_map(const struct precopy *p)
{
	SCOPED(mappings) now = { 0 };

	if (!mappings_read_brief(&now, p->copier.memory->dir, ERR_IGNORED) ||
	    now.len != p->map->len || now.filter != p->map->filter)
		return false;
	for (size_t i = 0; i < now.len; i++)
		if (!is_alike(&now.items[i], &p->map->items[i]))
			return false;
	return is_all_tracked(p);
}

bool precopy_track(struct precopy *p, struct err *e)
{
	SCOPED(mappings) now = { 0 };

	if (!mappings_read_brief(&now, p->copier.memory->dir, e))
		return false;
	VEC_EACH(m, &now) {
		page_copy_drop(p->copier.copy, m > now.items ? m[-1].end : 0, m->start);
		if (can_be_tracked(m) &&
		    (p->first_map.len == 0 || !tracking_covers(&p->tracking, m->start, m->end)) &&
		    !(tracking_add(&p->tracking, m, e) &&
		      VEC_PUSH(&p->fresh, e, (struct slice){ m->start, m->end })))
			return false;
	}
	if (p->first_map.len == 0)
		p->first_map = TAKE(now);
	return true;
}

bool precopy_read_map(struct precopy *p, struct err *e)
{
	if (!mappings_read(p->map, p->copier.memory->dir, e))
		return false;
	if (!filter_keeps_stacks(p->map->filter))
		return err_set(e, ENOTSUP, "its coredump_filter leaves out its private memory");
	VEC_EACH(m, p->map)
		if (live_memory_is_refused(p->copier.memory, m))
			return err_set(e, ENOTSUP, "the kernel refuses us some of its mappings");
	return true;
}

static bool slice_fresh(const struct precopy *p, struct slices *out, struct err *e)
{
	VEC_EACH(fresh, &p->fresh) {
		const struct mapping *first = VEC_FLOOR(p->map, start, fresh->start);
		for (size_t i = first ? (size_t)(first - p->map->items) : 0;
		     i < p->map->len && p->map->items[i].start < fresh->end; i++) {
			const struct mapping *m = &p->map->items[i];
			if (is_searched(m) && !slices_add(out, m, MAX(m->start, fresh->start),
							  MIN(m->end, fresh->end), e))
				return false;
		}
	}
	return true;
}

static bool slice_all(const struct precopy *p, struct slices *out, struct err *e)
{
	VEC_EACH(m, p->map)
		if (is_searched(m) && !slices_add(out, m, m->start, m->end, e))
			return false;
	return true;
}

/*
 * A running process can unmap a page before we read it; the next search finds that out. It can
 * also fork, and the quick way to read would then unshare its pages.
 */
static enum read_method method_of(enum search kind, enum page_state state)
{
	return kind == SEARCH_LAST && state == PAGES_ARE_IN_MEMORY ? READ_EXCLUSIVE : READ_LENIENT;
}

static bool list_changes(struct precopy *p, enum search kind, struct err *e)
{
	SCOPED(slices) slices = { 0 };

	if (!(kind == SEARCH_ALL ? slice_fresh : slice_all)(p, &slices, e) ||
	    !tracking_search(&p->tracking, kind, &slices, e))
		return false;
	VEC_EACH(slice, &slices)
		VEC_EACH(c, &slice->changes) {
			if (c->state == PAGES_ARE_ZERO)
				page_copy_drop(p->copier.copy, c->start, c->end);
			else if (!copier_add(&p->copier, c->start, c->end - c->start,
					     method_of(kind, c->state), e))
				return false;
		}
	return true;
}

/* Before Linux 6.13, mremap leaves protection on the pages that it moves out of a tracked mapping.
 */
bool precopy_list_round(struct precopy *p, struct err *e)
{
	const bool is_listed = list_changes(p, p->fresh.len > 0 ? SEARCH_ALL : SEARCH_CHANGED, e);

	slices_release(&p->fresh);
	return is_listed;
}

/* The kernel dumps a private mapping once it has pages of its own. */
static void note_first_writes(const struct precopy *p)
{
	static const struct page_query own = { .inverted = PAGE_IS_OF_FILE | PAGE_IS_ZERO_PAGE,
					       .required = PAGE_IS_OF_FILE | PAGE_IS_ZERO_PAGE,
					       .any_of = PAGE_IS_IN_MEMORY | PAGE_IS_IN_SWAP };

	VEC_EACH(m, p->map)
		if (m->access & PF_W && !(m->flags & (MAPPING_WRITTEN | MAPPING_SHARED)) &&
		    pagemap_has_match(p->tracking.pagemap, own, m->start, m->end))
			m->flags |= MAPPING_WRITTEN;
}

static bool is_untracked(const struct mappings *all, const struct mapping *m)
{
	(void)all;
	return !is_tracked(m);
}

/* Only smaps says whether a new mapping may be dumped, and it takes longer with every page. */
bool precopy_complete(struct precopy *p, uint64_t deadline, struct err *e)
{
	p->has_old_flags = precopy_knows_map(p);
	if (p->has_old_flags)
		note_first_writes(p);
	else if (!precopy_read_map(p, e))
		return false;
	if (!list_changes(p, SEARCH_LAST, e) ||
	    !copier_take(&p->copier, p->map, is_untracked, deadline, e))
		return false;
	VEC_EACH(m, p->map)
		m->flags |= MAPPING_COPIED;
	return true;
}

/* A mapping that is whole under one advice keeps its bounds, so a brief map does not show that. */
bool precopy_confirm(struct precopy *p, struct err *e)
{
	SCOPED(mappings) now = { 0 };

	if (!p->has_old_flags)
		return true;
	if (!mappings_read(&now, p->copier.memory->dir, e))
		return false;
	VEC_EACH(m, p->map) {
		const struct mapping *later = mappings_find(&now, m->start);
		if (later && later->end >= m->end && later->inode == m->inode &&
		    is_tracked(later) == is_tracked(m))
			m->flags |= later->flags & MAPPING_DONT_DUMP;
	}
	return true;
}
