#include "collector/pipeline/examination.h"

#include "base/sys/clock.h"
#include "collector/pipeline/debug_files.h"

void examination_release(struct examination *x)
{
	examiner_release(&x->file_examiner);
	examined_process_release(&x->process);
}

static void add_debug_files(const struct module *m, enum debug_kind kind,
			    struct examined_files *out)
{
	const size_t before = out->len;

	VEC_EACH(debug, &m->debug_files)
		if (debug->kind == kind)
			examined_files_add(out, examined_file_of(&debug->file));
	if (out->len == before)
		examined_files_add(out, (struct examined_file){ 0 });
}

static void open_files(void *context, size_t number, enum file_role role,
		       struct examined_files *out)
{
	struct examination *x = context;
	struct modules *all = &x->image->modules;
	struct module *m = number < all->len ? &all->items[number] : NULL;

	if (!m || !module_open(all, m, &x->image->saved, x->evidence))
		return;
	if (role == FILES_BINARY) {
		examined_files_add(out, examined_file_of(&m->file));
		return;
	}
	debug_files_find(&x->file_examiner, all, m, x->evidence);
	if (role == FILES_DEBUG)
		add_debug_files(m, DEBUG_OWN, out);
	add_debug_files(m, role == FILES_DEBUG ? DEBUG_SHARED : DEBUG_SPLIT, out);
}

static bool describe_process(struct examination *x, struct err *e)
{
	struct image *i = x->image;

	VEC_EACH(m, &i->modules) {
		if (!m->is_placed)
			module_open(&i->modules, m, &i->saved, x->evidence);
		if (!VEC_PUSH(&x->process.modules, e,
			      (struct examined_module){ m->start, m->end, m->path, m->is_vdso,
							m == i->modules.exe }))
			return false;
	}
	VEC_EACH(m, &i->mappings)
		if (m->access & PF_X &&
		    !VEC_PUSH(&x->process.code, e, (struct address_range){ m->start, m->end }))
			return false;
	return true;
}

void examination_begin(struct examination *x, const struct arch *arch)
{
	struct err e;

	x->process =
		(struct examined_process){ arch, EXPANDED_MAX_ON_HOST, .files = { open_files, x } };
	x->evidence->capture.examiner = number_of(EXAMINER_VERSION);
	if (!describe_process(x, &e))
		evidence_gap(x->evidence, GAP_STACKS, "some stacks are not unwound: %s", e.text);
}

static bool copy_if_saved(const struct saved_pages *pages, uint64_t address, uint8_t *into,
			  size_t len)
{
	const struct span bytes = saved_pages_at(pages, address);

	if (bytes.len >= len)
		memcpy(into, bytes.data, len);
	return bytes.len >= len;
}

static bool read_page(void *context, uint64_t address, uint8_t *into, size_t len, struct err *e)
{
	const struct examination *x = context;
	struct image *i = x->image;

	if (x->pages != PAGES_CHANGING && (copy_if_saved(&i->saved, address, into, len) ||
					   copy_if_saved(&i->followed, address, into, len)))
		return true;
	i->followed.source = i->saved.source;
	const struct reader source =
		x->pages == PAGES_TO_COPY ? saved_pages_reader(&i->followed) : i->saved.source;
	return (source.read && reader_read(source, address, into, len, e)) ||
	       class_archives_read(&i->class_archives, &i->modules, address, into, len, e);
}

void examination_unwind(struct examination *x, enum gap_subject subject, struct unwinding *out)
{
	const struct budget budget = { deadline_in(x->time_ns),
				       { read_page, x },
				       UNWINDING_PAGES_MAX };

	*out = (struct unwinding){ x->examiner, &x->process,
				   out->evidence ? out->evidence : x->evidence, subject, budget };
	unwinding_begin(out, &x->image->notes);
}
