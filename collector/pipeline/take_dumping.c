#include "collector/pipeline/take_dumping.h"

#include "analysis/stack/fingerprint.h"
#include "collector/pipeline/death.h"
#include "collector/pipeline/take_held.h"
#include "collector/store/repeats.h"

/* smaps takes longer with every page, so that of a larger process is read only if it must wait. */
#define SMAPS_FIRST_MAX (256 * MIB)

static bool open_memory(struct pipeline *p, const struct process *process, struct hold *hold)
{
	struct mappings *map = &p->image.mappings;
	const bool is_brief = process_status(process, "VmRSS:") * KIB > SMAPS_FIRST_MAX &&
			      process_status(process, "VmSwap:") == 0 &&
			      process_status(process, "HugetlbPages:") == 0;

	if (!is_brief)
		return hold_open_memory(hold, process, map, ERR_IGNORED);
	if (!live_memory_open(&hold->memory, process, map, ERR_IGNORED) ||
	    !mappings_read_brief(map, process->dir, ERR_IGNORED))
		return false;
	mappings_adopt_layout(map, &p->core.layout);
	return true;
}

bool take_dumping_stacks(struct pipeline *p, const struct process *process, struct hold *hold)
{
	if (!open_memory(p, process, hold))
		return false;
	image_save_stacks(&p->image, live_memory_reader(&hold->memory), hold);
	take_modules(p, process, hold);
	death_name_sender(&p->evidence, &p->image.notes.signal);
	return p->image.has_stacks;
}

/* Unwinding lengthens the hold, so it is done here only if the cheap signs suggest a repeat. */
static void check_for_repeat(struct pipeline *p, const struct process *process,
			     const struct hold *hold)
{
	const struct image *i = &p->image;
	const struct store *store = &p->destination.store;
	const uint64_t pc = i->notes.threads.items[0].registers.slots[i->arch->pc_slot];
	const struct module *m = modules_at(&i->modules, pc);
	const uint64_t signs[] = { process->exe.device, process->exe.inode,
				   (uint64_t)i->notes.signal.number, m ? pc - m->start : 0 };

	if (p->verdict.level > KEEP_STACKS || !allowance_has_turn(&p->allowance) ||
	    !destination_answers(&p->destination, hold) ||
	    !pipeline_open_destination(p, hold, ERR_IGNORED) ||
	    !repeats_suspect(store, SPAN_OF_ARRAY(signs)))
		return;
	SCOPED(examination) x = { 0 };
	pipeline_examine(p, &x, 1, UNWIND_TIME_HURRIED);
	const struct fingerprint site = crash_site_of(&p->evidence);
	p->is_judged = true;
	if (*site.text && repeats_judge(store, site.text, p->wall_ns))
		verdict_lower(&p->verdict, KEEP_TRIAGE, DEGRADED_REPEAT,
			      "this crash keeps happening, so only its first few and one an hour "
			      "are kept whole; 'inquest list --group' finds them",
			      &p->evidence);
}

bool take_dumping_check_fetch(const struct pipeline *p, const struct hold *hold, struct err *e)
{
	const struct mappings *map = &p->image.mappings;

	if (!verdict_wants_core(&p->verdict))
		return true;
	if (p->core.layout.has_other_content)
		return err_set(e, ENOTSUP, "its core has segments that only the kernel can fill");
	VEC_EACH(s, &p->core.layout.loads)
		if (s->stored > 0 && !mappings_find_segment(map, s))
			return err_set(e, ESTALE,
				       "its memory map is not the one that the core describes");
	VEC_EACH(m, map)
		if (mapping_dump_size(m, map->filter) > 0 &&
		    (m->flags & MAPPING_KEYED || live_memory_scan_is_partial(&hold->memory, m) ||
		     live_memory_is_refused(&hold->memory, m)))
			return err_set(e, ENOTSUP,
				       "/proc would not give the same pages as the kernel's core");
	return true;
}

/* The kernel's own dump would go on reading pages until the process, or a neighbour, is killed. */
static bool may_use_pipe(struct pipeline *p, const struct hold *hold)
{
	struct err e;

	if (allowance_check_turn(&p->allowance, &e) &&
	    live_memory_check_room_to_dump(&hold->memory, &e))
		return true;
	pipeline_give_up_core(p, hold, &e);
	return false;
}

static void take_after_release(struct pipeline *p, const struct process *process, struct hold *hold)
{
	struct err e;

	if (p->image.mappings.is_brief)
		live_memory_count_resident(&hold->memory, &p->image.mappings);
	check_for_repeat(p, process, hold);
	if (!verdict_wants_core(&p->verdict) || take_pages(p, hold, &e))
		return;
	if (hold_has_lapsed(hold))
		hold_explain_lapse(hold, &e);
	pipeline_give_up_core(p, hold, &e);
}

bool take_dumping_core(struct pipeline *p, const struct process *process, struct hold *hold)
{
	struct err e;

	pipeline_read_abort_message(p);
	if (hold->method.outlives_process) {
		take_after_release(p, process, hold);
		return true;
	}
	if (p->image.mappings.is_brief && !mappings_read(&p->image.mappings, process->dir, &e))
		return false;
	check_for_repeat(p, process, hold);
	if (!verdict_wants_core(&p->verdict))
		return true;
	if (!take_dumping_check_fetch(p, hold, &e))
		return !may_use_pipe(p, hold);
	if (take_pages(p, hold, &e))
		return true;
	/* These are failures of /proc, or of our plan, that the pipe does not share. */
	if (e.code == ESRCH || e.code == ESTALE || e.code == EIO || e.code == E2BIG)
		return !may_use_pipe(p, hold);
	pipeline_give_up_core(p, hold, &e);
	return true;
}
