#include "collector/pipeline/core.h"

#include "base/sys/parallel.h"

/* For each CPU, and rather more than machines do: we give up early only on a lost cause. */
#define COPY_PER_SECOND (8 * GIB)
#define COMPRESS_PER_SECOND (1 * GIB)
enum { MISSING_RANGES_MAX = 1024 };

void core_release(struct core *c)
{
	page_copy_release(&c->copy);
	stage_release(&c->stage);
	plan_release(&c->plan);
	buf_release(&c->head);
	core_layout_release(&c->layout);
	*c = (struct core){ 0 };
}

bool core_lay_out(struct core *c, const struct image *i, const struct live_memory *memory,
		  struct evidence *ev, struct err *e)
{
	uint64_t refused = 0, first_refused = 0;

	c->layout.arch = i->arch;
	VEC_EACH(m, &i->mappings) {
		struct segment s = { .flags = m->access,
				     .address = m->start,
				     .size = mapping_size(m),
				     .stored = mapping_dump_size(m, i->mappings.filter) };
		/* The first page of every ELF file has been saved, so this mapping is of another
		 * kind. */
		if (mapping_dumps_header_only(m, i->mappings.filter) &&
		    saved_pages_at(&i->saved, m->start).len == 0)
			s.stored = 0;
		/* A debugger would show a segment without its pages as zeros. */
		if (s.stored > 0 && live_memory_is_refused(memory, m)) {
			first_refused = refused++ == 0 ? m->start : first_refused;
			continue;
		}
		if (s.stored > 0 && live_memory_scan_is_partial(memory, m))
			evidence_gap(ev, GAP_SHARED_MEMORY,
				     "%s: only the pages that the process had mapped in are kept",
				     m->path);
		if (!VEC_PUSH(&c->layout.loads, e, s))
			return false;
	}
	if (refused > 0)
		evidence_gap(
			ev, GAP_CORE,
			"it lacks the mappings that the process may not read (%lu, the first at "
			"%#lx): the kernel refuses them to us too, unless "
			"proc_mem.force_override is 'always'",
			refused, first_refused);
	return core_make_layout(&c->layout, buf_span(&i->notes.bytes), &c->head, e);
}

bool core_plan(struct core *c, const struct hold *hold, uint64_t max_page_bytes, struct err *e)
{
	plan_release(&c->plan);
	c->plan = (struct plan){ .layout = &c->layout,
				 .head = buf_span(&c->head),
				 .memory = &hold->memory };
	return plan_make(&c->plan, max_page_bytes, hold->method.deadline, e);
}

void core_free_stage(struct core *c, const struct allowance *a)
{
	c->is_staged = false;
	page_copy_release(&c->copy);
	stage_release(&c->stage);
	allowance_free_stage(a);
}

bool core_reserve_stage(struct core *c, uint64_t bytes, struct amount staging,
			const struct allowance *a)
{
	if (c->stage.bytes && bytes <= c->stage.capacity)
		return true;
	stage_release(&c->stage);
	if (allowance_claim_stage(a, bytes, staging) &&
	    stage_reserve(&c->stage, bytes, ERR_IGNORED))
		return true;
	core_free_stage(c, a);
	return false;
}

void core_begin_copy(struct core *c)
{
	page_copy_release(&c->copy);
	c->copy = (struct page_copy){ c->stage.bytes, c->stage.capacity };
}

bool core_check_time(uint64_t bytes, bool is_staged, uint64_t ns, struct err *e)
{
	const uint64_t per_ms =
		(is_staged ? COPY_PER_SECOND : COMPRESS_PER_SECOND) * parallel_width() / 1000;

	return bytes / per_ms <= ns / MILLISECOND ||
	       err_set(e, ERR_DEADLINE, "its %s could not be %s in time", size_phrase(bytes).text,
		       is_staged ? "copied" : "compressed");
}

bool core_fill_stage(struct core *c, const struct hold *hold, struct progress *progress,
		     struct err *e)
{
	struct plan *plan = &c->plan;
	struct counted_reader runs = { plan_run_reader(plan), progress };

	if (hold->method.is_on_stage) {
		plan->pages = page_copy_reader(&c->copy);
	} else if (stage_fill(&c->stage, reader_of_counted(&runs), plan->page_bytes,
			      hold->method.deadline, e) &&
		   (!hold_has_lapsed(hold) || hold_explain_lapse(hold, e))) {
		plan->staged = SPAN(c->stage.bytes, plan->page_bytes);
	} else {
		stage_release(&c->stage);
		return false;
	}
	plan->memory = NULL;
	c->is_staged = true;
	return true;
}

void core_note_truncation(struct core *c, uint64_t size, const char *why, struct evidence *ev)
{
	struct capture_info *capture = &ev->capture;

	c->is_truncated = true;
	evidence_gap(ev, GAP_CORE, "it is truncated, at %lu of %lu bytes: %s", size, c->layout.size,
		     why);
	capture->core_expected_bytes = number_of(c->layout.size);
	capture->core_received_bytes = number_of(size);
	VEC_EACH(s, &c->layout.loads) {
		const uint64_t kept = MIN(s->stored, subtract_capped(size, s->offset));
		if (kept < s->stored && capture->core_missing.len < MISSING_RANGES_MAX)
			LIST_PUSH(&ev->arena, &capture->core_missing,
				  (struct missing_range){ address_of(s->address + kept),
							  address_of(s->address + s->stored),
							  s->offset + kept, s->stored - kept });
		s->stored = kept;
	}
}
