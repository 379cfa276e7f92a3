#include "capture/modules/place.h"

static bool has_offset_of(const struct mapping *m, struct placement p, const struct segment *s)
{
	return m->offset + (placement_address(p, s) - m->start) == p.file_start + s->offset;
}

const struct mapping *placement_find_file(struct placement p, const struct mappings *all)
{
	const struct mapping *deleted = NULL;

	VEC_EACH(s, &p.layout->segments) {
		const struct mapping *m = mappings_find(all, placement_address(p, s));
		if (!segment_is_loaded(s) || !m || m->inode == 0 || m->flags & MAPPING_HUGETLB ||
		    !has_offset_of(m, p, s))
			continue;
		/* A segment that was moved may be in a deleted file of its own. The last seldom is.
		 */
		if (!(m->flags & MAPPING_DELETED))
			return m;
		deleted = m;
	}
	return deleted;
}

static bool may_hold(const struct mapping *mapping, const struct module *m, struct placement p,
		     const struct segment *s)
{
	if (mapping->flags & MAPPING_FILE_GUESSED)
		return true;
	if (module_has_file_of(m, mapping))
		return has_offset_of(mapping, p, s);
	return mapping->inode == 0 || mapping->flags & (MAPPING_HUGETLB | MAPPING_DELETED);
}

bool module_place(struct module *m, struct placement p, const struct mappings *all)
{
	const struct segment *dynamic = segments_find(&p.layout->segments, PT_DYNAMIC);
	bool has_code = false;

	VEC_EACH(s, &p.layout->segments) {
		const struct mapping *mapping = mappings_find(all, placement_address(p, s));
		if (!segment_is_loaded(s) || !mapping)
			continue;
		if (!may_hold(mapping, m, p, s))
			return false;
		has_code = has_code || s->flags & mapping->access & PF_X;
	}
	if (!has_code)
		return false;
	m->start = p.start;
	m->end = add_capped(p.start, elf_layout_extent(p.layout));
	m->dynamic = dynamic ? placement_address(p, dynamic) : 0;
	m->is_placed = true;
	return true;
}

/* The loader adds the bias to some of the values, and fills in DT_DEBUG. */
static bool has_same_dynamic(struct placement p, struct reader file, struct reader memory)
{
	const struct segment *s = segments_find(&p.layout->segments, PT_DYNAMIC);
	const size_t word = p.layout->header.word;
	const uint64_t bias = p.start - p.layout->link_address;
	SCOPED(buf) stored = { 0 };
	SCOPED(buf) loaded = { 0 };

	if (!s || !reader_add(memory, placement_address(p, s), MIN(s->stored, PAGE_BYTES), &loaded,
			      ERR_IGNORED))
		return true;
	if (!reader_add(file, s->offset, loaded.len, &stored, ERR_IGNORED))
		return false;
	struct cursor a = cursor_at(buf_span(&stored), 0), b = cursor_at(buf_span(&loaded), 0);
	while (a.rest.len >= 2 * word) {
		const uint64_t tag = cursor_le(&a, word), value = cursor_le(&a, word);
		const uint64_t loaded_tag = cursor_le(&b, word),
			       change = cursor_le(&b, word) - value;
		if (tag != loaded_tag || (tag != DT_DEBUG && change != 0 && change != bias))
			return false;
	}
	return true;
}

/* The core may be from a kernel with any of these pages. */
static bool is_end_of_page_with(uint64_t page_end, uint64_t end)
{
	return page_end == round_up(end, 4 * KIB) || page_end == round_up(end, 16 * KIB) ||
	       page_end == round_up(end, 64 * KIB);
}

bool placement_matches_closely(struct placement p, const struct module *m,
			       const struct mappings *all, struct reader file, struct reader memory)
{
	VEC_EACH(s, &p.layout->segments) {
		const uint64_t end = placement_address(p, s) + s->stored;
		const struct mapping *last = mappings_find(all, end - 1);
		if (!segment_is_loaded(s))
			continue;
		if (!last || (s->flags & PF_X && module_has_file_of(m, last) &&
			      !is_end_of_page_with(last->end, end)))
			return false;
	}
	return has_same_dynamic(p, file, memory);
}
