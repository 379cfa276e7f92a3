#include "bundle/elf/layout.h"

#include "bundle/elf/arch.h"

enum { SEGMENTS_MAX = 1024 };

void elf_layout_release(struct elf_layout *l)
{
	segments_release(&l->segments);
}

bool elf_layout_read(struct reader file, struct elf_layout *out, struct err *e)
{
	SCOPED(elf_layout) l = { 0 };

	if (!elf_read_header(file, &l.header, e))
		return false;
	if (l.header.segment_count > SEGMENTS_MAX)
		return err_set(e, ENOEXEC, "it has more than the limit of %d segments",
			       SEGMENTS_MAX);
	if (!elf_read_segments(file, l.header.word, l.header.segments_at, l.header.segment_count,
			       &l.segments, e))
		return false;
	const struct segment *first = segments_find(&l.segments, PT_LOAD);
	if (!first)
		return err_set(e, ENOEXEC, "it has no segment to load");
	l.link_address = first->address - first->offset;
	*out = TAKE(l);
	return true;
}

bool elf_layout_locate(const struct elf_layout *l, uint64_t file_offset, uint64_t *out)
{
	VEC_EACH(s, &l->segments)
		if (segment_is_loaded(s) && file_offset >= round_down(s->offset, PAGE_BYTES) &&
		    file_offset < s->offset + s->stored) {
			*out = s->address - l->link_address + file_offset - s->offset;
			return true;
		}
	return false;
}

uint64_t elf_layout_extent(const struct elf_layout *l)
{
	uint64_t extent = 0;

	VEC_EACH(s, &l->segments)
		if (segment_is_loaded(s))
			extent = MAX(extent, s->address + s->stored - l->link_address);
	return round_up(extent, PAGE_BYTES);
}

uint64_t elf_layout_file_size(const struct elf_layout *l)
{
	const struct elf_header *h = &l->header;
	uint64_t size =
		MAX(add_capped(h->sections_at, h->section_count * elf_section_size(h->word)),
		    add_capped(h->segments_at, h->segment_count * elf_segment_size(h->word)));

	VEC_EACH(s, &l->segments)
		size = MAX(size, s->offset + s->stored);
	return size;
}
