#include "collector/pipeline/take.h"

#include "base/sys/clock.h"
#include "base/sys/parallel.h"
#include "capture/memory/stacks.h"
#include "capture/survey/mask.h"
#include "collector/pipeline/describe.h"
#include "collector/pipeline/seal.h"

/* For each core, and rather more than machines do: we give up early only on a lost cause. */
#define COPY_PER_SECOND (8 * GIB)
#define COMPRESS_PER_SECOND (1 * GIB)
enum { MISSING_RANGES_MAX = 1024 };

bool job_open_memory(struct job *j, const struct process *p, struct err *e)
{
	struct image *i = &j->image;
	live_memory_release(&i->memory);
	return live_memory_open(&i->memory, p, &i->mappings, e) &&
	       mappings_read(&i->mappings, p->dir, e);
}

bool job_take_notes(struct job *j, const struct arch *arch, struct err *e)
{
	struct core_notes *notes = &j->image.notes;
	struct buf bytes = TAKE(notes->bytes);
	core_notes_release(notes);
	notes->bytes = bytes;
	j->image.arch =
		buf_check(&notes->bytes, e) && core_notes_parse(notes, arch, e) ? arch : NULL;
	return j->image.arch != NULL;
}

void job_take_stacks(struct job *j, struct reader memory)
{
	struct image *i = &j->image;
	i->saved.source = memory;
	stacks_copy(&i->saved, &i->mappings, i->arch, &i->notes);
	i->has_stacks = !j->is_held || job_is_held(j);
	if (!i->has_stacks) {
		saved_pages_release(&i->saved);
		return;
	}
	/* All else is worth having only if it is of the same instant. */
	const size_t stack_bytes = i->saved.bytes.len;
	describe_waits(j);
	stacks_copy_data(&i->saved, &i->mappings);
	if (j->is_held && !job_is_held(j))
		saved_pages_truncate(&i->saved, stack_bytes);
}

void job_take_modules(struct job *j)
{
	struct image *i = &j->image;
	const struct span auxv = i->arch ? i->notes.auxv : untyped_evidence_file(&j->evidence, "proc/auxv");
	const size_t word = i->arch ? i->arch->word : MAX(j->process.word, 4);
	struct err e;
	describe_check_arguments(j);
	stacks_copy_headers(&i->saved, &i->mappings);
	if (!modules_find(&i->modules, &i->mappings, auxv_find(auxv, word, AT_ENTRY), &i->saved,
			  &j->evidence, &e))
		untyped_evidence_gap(&j->evidence, "modules", "%s", e.text);
	if (i->memory.mem > 0)
		modules_pin(&i->modules, &j->process, i->memory.dir, &i->mappings);
}

bool job_reserve_stage(struct job *j, uint64_t bytes)
{
	struct stage *stage = &j->image.stage;
	if (bytes <= stage->capacity)
		return true;
	stage_release(stage);
	/* Whatever is asked for, we leave room for our buffers and for everyone else. */
	const uint64_t available = memory_available();
	const uint64_t budget =
		MIN(amount_of(policy_get(&j->policy, SET_STAGING)->amount, available),
		    subtract_capped(available / 4 * 3, 32 * MIB));
	if (claim_staging(&j->claim, bytes, budget) && stage_reserve(stage, bytes, ERR_IGNORED))
		return true;
	claim_staging(&j->claim, 0, 0);
	return false;
}

bool job_can_make_it(uint64_t bytes, bool is_staged, uint64_t ns)
{
	const uint64_t per_ms =
		(is_staged ? COPY_PER_SECOND : COMPRESS_PER_SECOND) * parallel_width() / 1000;
	return bytes / per_ms <= ns / MILLISECOND;
}

bool job_add_file_note(struct job *j, struct err *e)
{
	struct image *i = &j->image;
	SCOPED(core_files) files = { 0 };
	VEC_EACH(m, &i->mappings)
		if (m->path[0] == '/' &&
		    !VEC_PUSH(&files, e,
			      (struct core_file){ m->start, m->end, m->offset, span_of(m->path) }))
			return false;
	note_format_files(&i->notes.bytes, i->arch, &files);
	return job_take_notes(j, i->arch, e);
}

bool job_make_layout(struct job *j, struct err *e)
{
	struct image *i = &j->image;
	i->layout.arch = i->arch;
	VEC_EACH(m, &i->mappings) {
		struct segment s = { .flags = m->access,
				     .address = m->start,
				     .size = mapping_size(m),
				     .stored = mapping_dump_size(m, i->mappings.filter) };
		if (mapping_dumps_header_only(m, i->mappings.filter) &&
		    saved_pages_at(&i->saved, m->start).len == 0)
			s.stored = 0; /* it is not an ELF file */
		if (s.stored > 0 && live_memory_scan_is_partial(&i->memory, m))
			untyped_evidence_gap(&j->evidence, "shared memory",
				     "%s: only the pages that the process had mapped in are kept",
				     m->path);
		if (!VEC_PUSH(&i->layout.loads, e, s))
			return false;
	}
	return core_make_layout(&i->layout, buf_span(&i->notes.bytes), &i->head, e);
}

bool job_check_hold(const struct job *j, struct err *e)
{
	return job_is_held(j) || job_explain_lapse(j, e);
}

bool job_explain_lapse(const struct job *j, struct err *e)
{
	return deadline_passed(j->hold.deadline)
		       ? err_set(e, ERR_DEADLINE, "time ran out")
		       : err_set(e, ESRCH, "%s",
				 j->hold.lapse ? j->hold.lapse
					       : "the process went away while it was being copied");
}

bool job_take_core(struct job *j, const struct saved_pages *copied, struct err *e)
{
	struct image *i = &j->image;
	plan_release(&i->plan);
	i->plan = (struct plan){ .layout = &i->layout,
				 .head = buf_span(&i->head),
				 .memory = &i->memory,
				 .copied = copied };
	if (!plan_make(&i->plan, policy_number(&j->policy, SET_MAX_CORE), j->hold.deadline, e))
		return false;
	const uint64_t size = plan_stored_size(&i->plan);
	const bool is_staged = job_reserve_stage(j, size);
	json_put_bool(j->capture, "staged", is_staged);
	json_put_count(j->capture, "page_bytes", i->plan.page_bytes);
	if (!job_can_make_it(size, is_staged, subtract_capped(j->hold.deadline, clock_now())))
		return err_set(e, ERR_DEADLINE, "its %s could not be %s in time",
			       size_phrase(size).text, is_staged ? "copied" : "compressed");
	if (!is_staged)
		return seal_memory(j, &(struct core_content){ .plan = &i->plan }, e);
	if (!stage_fill(&i->stage, plan_reader(&i->plan), size, j->hold.deadline, e) ||
	    !job_check_hold(j, e)) {
		stage_release(&i->stage);
		return false;
	}
	job_let_go(j);
	return true;
}

/* Lists what the core should have had beyond `size`, and has its layout forget that. */
static void note_missing(struct job *j, uint64_t size)
{
	struct core_layout *layout = &j->image.layout;
	json_put_count(j->capture, "core_expected_bytes", layout->size);
	json_put_count(j->capture, "core_received_bytes", size);
	VEC_EACH(s, &layout->loads) {
		const uint64_t kept = MIN(s->stored, subtract_capped(size, s->offset));
		json_t *list = json_list(j->capture, "core_missing");
		if (kept < s->stored && json_array_size(list) < MISSING_RANGES_MAX) {
			json_t *range = json_append_object(list);
			json_put(range, "start", json_address(s->address + kept));
			json_put(range, "end", json_address(s->address + s->stored));
			json_put_count(range, "offset", s->offset + kept);
			json_put_count(range, "size_bytes", s->stored - kept);
		}
		s->stored = kept;
	}
}

void job_note_truncation(struct job *j, uint64_t size, const char *why)
{
	j->core_is_truncated = true;
	untyped_evidence_gap(&j->evidence, "core", "it is truncated, at %lu of %lu bytes: %s", size,
		     j->image.layout.size, why);
	note_missing(j, size);
}

void job_identify_from_notes(struct job *j)
{
	const struct core_process *p = &j->image.notes.process;
	json_auto_t *known = json_object();
	SCOPED(buf) arguments = { 0 };
	json_put_count(known, "pid", (uint32_t)p->pid);
	json_put_span(known, "comm", p->name);
	if (!json_at(j->evidence.json, "process/ns_pids"))
		json_put_count(known, "core_pid", (uint32_t)p->pid);
	json_put_count(known, "uid", p->uid);
	json_put_count(known, "gid", p->gid);
	/* The kernel keeps 80 bytes; a word that it cut may lack what would mark it as secret. */
	struct span rest = p->arguments;
	if (rest.len >= 79)
		span_cut_last(&rest, ' ');
	while (span_trim(rest).len > 0) {
		buf_add(&arguments, span_word(&rest));
		buf_add_byte(&arguments, 0);
	}
	json_t *masked = mask_arguments(buf_span(&arguments), SIZE_MAX);
	/* It has also lost where each argument ends, so a secret may go on in the next word. */
	for (size_t i = 0; i < json_array_size(masked); i++)
		while (span_has(span_of(json_string_value(json_array_get(masked, i))), MASK) &&
		       json_array_remove(masked, i + 1) == 0)
			continue;
	json_put(known, "argv", masked);
	json_object_update_missing(json_child(j->evidence.json, "process"), known);
}

static void locate_modules(struct job *j)
{
	struct modules *all = &j->image.modules;
	const struct core_process *p = &j->image.notes.process;
	const struct core_origin *origin = &j->origin;

	all->helper.ids = origin->has_owner ? origin->owner
					    : (struct credentials){ .uid = p->uid, .gid = p->gid };
	ignore_result(io_open(AT_FDCWD, origin->sysroot ? origin->sysroot : "/",
			      O_PATH | O_DIRECTORY, &all->root, ERR_IGNORED));
	if (origin->exe && all->exe)
		ignore_result(
			io_open(AT_FDCWD, origin->exe, O_PATH, &all->exe->handle, ERR_IGNORED));
}

bool job_take_from_core(struct job *j, struct reader file, struct err *e)
{
	struct image *i = &j->image;
	struct core_memory core = { &i->layout, file };
	if (!i->arch && (!reader_add(file, i->layout.notes.offset, i->layout.notes.stored,
				     &i->notes.bytes, e) ||
			 !job_take_notes(j, i->layout.arch, e)))
		return err_about(e, "its notes");
	job_identify_from_notes(j);
	/* What was taken from a process that then went away may be incomplete. */
	modules_release(&i->modules);
	live_memory_release(&i->memory);
	if (!mappings_of_core(&i->mappings, &i->layout, &i->notes, core_memory_reader(&core), e))
		return false;
	job_take_stacks(j, core_memory_reader(&core));
	job_take_modules(j);
	locate_modules(j);
	describe_program_of_core(j);
	describe_signal_details(j);
	i->saved.source = (struct reader){ 0 };
	return true;
}
