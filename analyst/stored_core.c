#include "analyst/stored_core.h"

void stored_core_release(struct stored_core *c)
{
	core_notes_release(&c->notes);
	core_layout_release(&c->layout);
	read_cache_release(&c->cache);
	part_file_release(&c->file);
}

static bool open_core(struct reading *r, struct stored_core *c, struct err *e)
{
	struct part *part = NULL;

	if (!reading_core(r, &part, e) || !part_file_open(part, "core", &c->file, e))
		return false;
	c->memory = (struct core_memory){ &c->layout,
					  read_cache_over(&c->cache, part_file_reader(&c->file)) };
	return core_read_layout(c->memory.file, &c->layout, e) &&
	       c->layout.notes.stored < r->spare_memory / 4 &&
	       reader_add(c->memory.file, c->layout.notes.offset, c->layout.notes.stored,
			  &c->notes.bytes, e) &&
	       core_notes_parse(&c->notes, c->layout.arch, e);
}

static int by_start(const void *a, const void *b)
{
	return compare_u64(((const struct address_range *)a)->start,
			   ((const struct address_range *)b)->start);
}

/* gcore has no segment for what it leaves to a file, such as code. */
static bool list_code(const struct stored_core *c, struct examined_process *p, struct err *e)
{
	VEC_EACH(s, &c->layout.loads)
		if (s->flags & PF_X &&
		    !VEC_PUSH(&p->code, e,
			      (struct address_range){ s->address, s->address + s->size }))
			return false;
	VEC_EACH(file, &c->notes.files) {
		const struct segment *s = VEC_FLOOR(&c->layout.loads, address, file->start);
		if ((!s || s->address != file->start) &&
		    !VEC_PUSH(&p->code, e, (struct address_range){ file->start, file->end }))
			return false;
	}
	VEC_SORT(&p->code, by_start);
	return true;
}

bool stored_core_open(struct stored_core *c, struct module_files *files, struct err *e)
{
	if (!open_core(files->reading, c, e) || !list_code(c, &files->process, e))
		return false;
	files->process.arch = c->layout.arch;
	return true;
}
