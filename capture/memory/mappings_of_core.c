#include "base/data/index.h"
#include "bundle/elf/layout.h"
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
	m.flags |= span_chop(&path, " (deleted)") ? MAPPING_DELETED : 0;
	return VEC_PUSH(all, e, m) && ((VEC_LAST(all)->path = span_dup(path)) || err_memory(e));
}

static bool add_files(struct mappings *all, const struct core_layout *layout,
		      const struct core_files *files, struct err *e)
{
	SCOPED(index) paths = { 0 };

	VEC_EACH(file, files) {
		const struct segment *s = VEC_FLOOR(&layout->loads, address, file->start);
		/* gcore has no segment for what it leaves to the file, such as code. */
		const bool has_segment = s && s->address == file->start;
		size_t place = 0;
		if (!index_add(&paths, file->path, &place))
			return err_memory(e);
		/* A core has no inode numbers, so each name gets one. */
		const struct mapping m = { .start = file->start,
					   .end = file->end,
					   .offset = file->offset,
					   .inode = place + 1,
					   .access = has_segment ? s->flags : PF_R | PF_X,
					   .flags = has_segment ? 0 : MAPPING_ACCESS_GUESSED };
		if (!add(all, m, file->path, e))
			return false;
	}
	return true;
}

/* How far the ELF object that starts at `address` reaches; 0 if none starts there. */
static uint64_t object_extent(struct reader memory, uint64_t address)
{
	struct window window = { memory, address };
	SCOPED(elf_layout) layout = { 0 };

	return elf_layout_read(reader_of_window(&window), &layout, ERR_IGNORED)
		       ? elf_layout_extent(&layout)
		       : 0;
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
			m->flags |= MAPPING_FILE_GUESSED;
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
