#include "collector/pipeline/running.h"

#define RUNTIME_SEARCH_TIME (3 * SECOND)

void running_process_release(struct running_process *r)
{
	unwinding_release(&r->unwinding);
	examination_release(&r->examination);
	examiner_release(&r->examiner);
	image_release(&r->image);
	live_memory_release(&r->memory);
	evidence_release(&r->scratch);
}

void running_process_open(struct running_process *r, const struct process *p)
{
	struct image *i = &r->image;
	SCOPED(buf) auxv = { 0 };

	if (!live_memory_open(&r->memory, p, &i->mappings, ERR_IGNORED) ||
	    !mappings_read(&i->mappings, p->dir, ERR_IGNORED))
		return;
	ignore_result(io_read_file(p->dir, "auxv", 64 * KIB, &auxv, ERR_IGNORED));
	i->saved.source = live_memory_reader(&r->memory);
	image_find_modules(i, buf_span(&auxv), MAX(p->word, 4), &r->scratch);
	image_pin_modules(i, p, p->dir, &r->scratch);
}

void running_process_find_runtime(struct running_process *r, const struct process *p)
{
	if (r->image.modules.len == 0 || p->word != arch_native()->word)
		return;
	r->examination = (struct examination){ &r->examiner, &r->image, &r->scratch,
					       RUNTIME_SEARCH_TIME, .pages = PAGES_CHANGING };
	examination_begin(&r->examination, arch_native());
	examination_unwind(&r->examination, GAP_STACKS, &r->unwinding);
}

struct runtime_info running_process_read_counters(struct running_process *r)
{
	const struct runtime_info *now = &r->unwinding.runtime;

	if (!now->gc_ns.is_known)
		return (struct runtime_info){ 0 };
	unwinding_renew(&r->unwinding);
	unwinding_open_runtime(&r->unwinding, &r->image.notes);
	return (struct runtime_info){ .gc_ns = now->gc_ns,
				      .collections = now->collections,
				      .heap_used_bytes = now->heap_used_bytes,
				      .heap_max_bytes = now->heap_max_bytes };
}
