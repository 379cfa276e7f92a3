#include "analyst/read_heap.h"

#include "analysis/examiner/runtimes.h"
#include "analyst/stored_core.h"
#include "base/sys/clock.h"

#define HEAP_TIME HOUR
#define ANSWER_MAX (64 * MIB)

static bool is_of_file(const struct core_notes *notes, uint64_t address)
{
	const struct core_file *file = VEC_FLOOR(&notes->files, start, address);

	return file && address < file->end;
}

/* The holes of the stored core spare a search most of each stack, and of each reserve. */
static void add_filled_ranges(struct buf *out, const struct stored_core *core,
			      const struct segment *s)
{
	const struct extents *extents = &core->file.entry.extents;
	const struct extent *x = VEC_FLOOR(extents, offset, s->offset);

	for (x = x ? x : extents->items;
	     x && x < extents->items + extents->len && x->offset < s->offset + s->stored; x++) {
		const uint64_t start = MAX(x->offset, s->offset),
			       end = MIN(x->offset + x->len, s->offset + s->stored);
		if (start >= end)
			continue;
		buf_add_le(out, round_down(s->address + start - s->offset, PAGE_BYTES), 8);
		buf_add_le(out, s->address + end - s->offset, 8);
		buf_add_le(out, s->address + s->size, 8);
	}
}

static bool examine(struct module_files *files, struct stored_core *core, struct heap *out,
		    struct err *e)
{
	struct budget budget = { deadline_in(HEAP_TIME), core_memory_reader(&core->memory),
				 UNLIMITED };
	SCOPED(examiner) x = { 0 };
	SCOPED(found_runtime) runtime = { 0 };
	SCOPED(buf) ranges = { 0 };
	SCOPED(buf) answer = { 0 };

	VEC_EACH(s, &core->layout.loads)
		if (s->flags & PF_W && !is_of_file(&core->notes, s->address))
			add_filled_ranges(&ranges, core, s);
	const struct question q = { ASK_HEAP, .body = buf_span(&ranges), .answer_max = ANSWER_MAX };
	if (!buf_check(&ranges, e) || !examiner_load_process(&x, &files->process, &budget, e) ||
	    !examiner_open_runtime(&x, &core->notes, &budget, &runtime, e) ||
	    !examiner_ask(&x, &q, &budget, &answer, e))
		return err_about(e, "cannot examine the heap");
	if (!heap_parse(out, buf_span(&answer)))
		return examiner_reject(&x, e);
	const bool has_objects = out->tables[HEAP_PYTHON].rows.is_known ||
				 out->tables[HEAP_JAVA].rows.is_known ||
				 out->tables[HEAP_GO].rows.is_known;
	if (!has_objects && runtime.language != LANGUAGE_NATIVE &&
	    runtime.language != LANGUAGE_CXX && runtime.language != LANGUAGE_RUST)
		LIST_PUSH(&out->arena, &out->gaps,
			  text_or(arena_printf(
					  &out->arena,
					  "%.*s's own heap is not read; it is among the mappings",
					  SPAN_ARG(runtime.name)),
				  "?"));
	return true;
}

bool heap_read(struct reading *r, const struct strings *debug_dirs, struct heap *out, struct err *e)
{
	SCOPED(evidence) ev = { 0 };
	SCOPED(module_files) files = { r, &ev, .supplied.paths = debug_dirs };
	SCOPED(stored_core) core = { 0 };

	if (!reading_evidence(r, &ev, e))
		return false;
	if (ev.capture.core != CORE_IS_COMPLETE && ev.capture.core != CORE_IS_TRUNCATED)
		return err_set(
			e, ENOENT,
			"%s has no whole core, so its heap is not in it; 'inquest show' says why",
			r->path.text);
	if (!module_files_open(&files, e) || !stored_core_open(&core, &files, e) ||
	    !examine(&files, &core, out, e))
		return false;
	if (ev.capture.core == CORE_IS_TRUNCATED || ev.capture.core_missing.len > 0)
		LIST_PUSH(&out->arena, &out->gaps,
			  "the core lacks some of the memory; 'inquest show' says which");
	heap_add_mappings(out, &ev.process.memory);
	return arena_check(&out->arena, e);
}
