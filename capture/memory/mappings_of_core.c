#include "capture/memory/mappings.h"

static int by_start(const void *a, const void *b)
{
	const struct mapping *x = a, *y = b;
	return x->start != y->start ? compare_u64(x->start, y->start)
				    : compare_u64(y->inode, x->inode);
}

static bool add(struct mappings *all, struct mapping m, struct span path, struct err *e)
{
	if (all->len >= 2 * (size_t)MAPPINGS_MAX)
		return err_set(e, E2BIG, "it has more than the limit of %d mappings", MAPPINGS_MAX);
	m.flags = span_chop(&path, " (deleted)") ? MAPPING_DELETED : 0;
	return VEC_PUSH(all, e, m) && ((VEC_LAST(all)->path = span_dup(path)) || err_memory(e));
}

static bool add_files(struct mappings *all, const struct core_layout *layout,
		      const struct core_files *files, struct err *e)
{
	uint64_t inode = 0;
	VEC_EACH(file, files) {
		const struct segment *s = VEC_FLOOR(&layout->loads, address, file->start);
		/* A core has no inode numbers, so neighbours of the same name get the same one. */
		inode += file == files->items || !span_equal(file->path, file[-1].path);
		/* gcore has no segment for what it leaves to the file, such as code. */
		const uint32_t access = s && s->address == file->start ? s->flags : PF_R | PF_X;
		const struct mapping m = { .start = file->start,
					   .end = file->end,
					   .offset = file->offset,
					   .inode = inode,
					   .access = access };
		if (!add(all, m, file->path, e))
			return false;
	}
	return true;
}

/* How far the ELF object that starts at `address` reaches; 0 if none starts there. */
static uint64_t object_extent(struct reader memory, uint64_t address)
{
	enum { SEGMENTS_MAX = 64 };
	struct window window = { memory, address };
	struct elf_header h;
	SCOPED(segments) segments = { 0 };
	uint64_t low = UINT64_MAX, high = 0;
	if (!elf_read_header(reader_of_window(&window), &h, ERR_IGNORED) ||
	    h.segment_count > SEGMENTS_MAX ||
	    !elf_read_segments(reader_of_window(&window), h.word, h.segments_at, h.segment_count,
			       &segments, ERR_IGNORED))
		return 0;
	VEC_EACH(s, &segments)
		if (s->type == PT_LOAD) {
			low = MIN(low, s->address);
			high = MAX(high, s->address + s->stored);
		}
	return subtract_capped(high, low);
}

/* Without NT_FILE, objects are recognised by their ELF headers, which a core always holds. */
static void guess_objects(struct mappings *all, const struct core_layout *layout,
			  struct reader memory)
{
	uint64_t start = 0, end = 0;
	VEC_EACH(m, all) {
		const struct segment *s = VEC_FLOOR(&layout->loads, address, m->start);
		if (m->start >= end && !*m->path && s && s->stored > 0 && !(m->access & PF_W) &&
		    m->access & PF_R) {
			start = m->start;
			end = add_capped(start, object_extent(memory, start));
		}
		if (m->start < end) {
			m->inode = start;
			m->offset = m->start - start;
		}
	}
}

bool mappings_of_core(struct mappings *m, const struct core_layout *layout,
		      const struct core_notes *notes, struct reader memory, struct err *e)
{
	const uint64_t vdso = auxv_find(notes->auxv, layout->arch->word, AT_SYSINFO_EHDR);
	mappings_release(m);
	if (!add_files(m, layout, &notes->files, e))
		return false;
	VEC_EACH(s, &layout->loads) {
		const struct mapping load = { .start = s->address,
					      .end = s->address + s->size,
					      .access = s->flags };
		if (s->size > 0 && !add(m, load, span_of(s->address == vdso ? "[vdso]" : ""), e))
			return false;
	}
	VEC_SORT(m, by_start);
	size_t kept = 0;
	VEC_EACH(mapping, m) {
		if (kept > 0 && mapping->start < m->items[kept - 1].end)
			free(mapping->path);
		else
			m->items[kept++] = *mapping;
	}
	m->len = kept;
	if (notes->files.len == 0)
		guess_objects(m, layout, memory);
	return true;
}
