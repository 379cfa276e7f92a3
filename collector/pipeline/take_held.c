#include "collector/pipeline/take_held.h"

#include "base/sys/clock.h"
#include "base/sys/parallel.h"
#include "collector/pipeline/identity.h"
#include "collector/pipeline/running.h"

/* Room on the stage for what the process adds before it is stopped. */
#define STAGE_SLACK (4 * MIB)
#define PRECOPY_SLACK (64 * MIB)

static bool reserve_stage(struct pipeline *p, uint64_t bytes)
{
	return core_reserve_stage(&p->core, bytes, policy_get(&p->policy, SET_STAGING)->amount,
				  &p->allowance);
}

/* Whether both we and the process have the memory for a whole core. */
static bool check_memory(const struct pipeline *p, const struct hold *hold, struct err *e)
{
	return allowance_check_turn(&p->allowance, e) && live_memory_check_room(&hold->memory, e);
}

static bool prepare_copy(struct pipeline *p, const struct hold *hold, bool copies_in_pause,
			 struct err *e)
{
	const uint64_t bytes = mappings_estimate(&p->image.mappings);

	if (interrupt_pending())
		return err_set(e, ERR_INTERRUPTED, "we were told to end");
	if (bytes > policy_number(&p->policy, SET_MAX_CORE))
		return err_set(e, ERR_OVER_LIMIT, "it has %s of pages", size_phrase(bytes).text);
	if (!check_memory(p, hold, e))
		return false;
	const bool is_staged = reserve_stage(p, bytes + bytes / 16 + STAGE_SLACK);
	if (!copies_in_pause)
		return true;
	/* The logs come before the core in the memory part, which is then written in the pause. */
	if (!is_staged) {
		pipeline_attach_logs(p, NULL);
		destination_prepare(&p->destination, bytes);
	}
	if (!core_check_time(bytes, is_staged, hold->limit.ns, e))
		return false;
	stage_prefault(&p->core.stage, bytes);
	return true;
}

static bool lacks_runtime(const struct process *process)
{
	SCOPED(running_process) running = { 0 };

	running_process_open(&running, process);
	running_process_find_runtime(&running, process);
	return running.examination.image && !running.unwinding.runtime.name;
}

void take_prepare(struct pipeline *p, const struct process *process, const struct hold *hold,
		  bool copies_in_pause)
{
	struct err e;

	modules_pin_root(&p->image.modules, process, process->dir);
	if (verdict_wants_core(&p->verdict) && !prepare_copy(p, hold, copies_in_pause, &e))
		pipeline_give_up_core(p, hold, &e);
	/* Finding this out in the pause would lengthen it for every native program. */
	if (!verdict_wants_core(&p->verdict) && hold->limit.is_pause)
		p->lacks_runtime = lacks_runtime(process);
}

/* The pause depends on the stage, so only a `staging` that someone has set holds it back. */
bool take_prepare_precopy(struct pipeline *p, struct err *e)
{
	const uint64_t expected = mappings_estimate(&p->image.mappings);
	const uint64_t bytes = expected + expected / 8 + PRECOPY_SLACK;
	const struct value *staging = policy_get(&p->policy, SET_STAGING);
	struct core *core = &p->core;

	if (!core_reserve_stage(core, bytes,
				staging == &p->policy.config->defaults.values[SET_STAGING]
					? (struct amount){ .value = UNLIMITED }
					: staging->amount,
				&p->allowance))
		return err_set(e, ENOMEM,
			       "its %s do not fit in the memory that we may lock, within staging",
			       size_phrase(expected).text);
	core_begin_copy(core);
	return true;
}

void take_modules(struct pipeline *p, const struct process *process, const struct hold *hold)
{
	struct image *i = &p->image;

	identity_check_arguments(&p->evidence, i);
	image_find_modules(i, i->arch ? i->notes.auxv : evidence_file(&p->evidence, "proc/auxv"),
			   i->arch ? i->arch->word : MAX(process->word, 4), &p->evidence);
	image_pin_modules(i, process, hold->memory.dir, &p->evidence);
	if (!filter_keeps_stacks(i->mappings.filter))
		evidence_gap(
			&p->evidence, GAP_CORE,
			"it has no stacks and no heap, since the process's coredump_filter is %#lx",
			i->mappings.filter);
	if (headroom_has_refused(hold->memory.headroom))
		evidence_gap(&p->evidence, GAP_STACKS,
			     "some may be cut short: the process's cgroup or the host has no room "
			     "for its pages that are in swap");
}

bool take_pages(struct pipeline *p, struct hold *hold, struct err *e)
{
	struct core *core = &p->core;
	const uint64_t deadline = hold->method.deadline;

	if (!check_memory(p, hold, e) ||
	    !core_plan(core, hold, policy_number(&p->policy, SET_MAX_CORE), e))
		return false;
	const uint64_t size = core->plan.page_bytes;
	const bool is_staged = reserve_stage(p, size);
	p->evidence.capture.staged = flag_of(is_staged);
	p->evidence.capture.page_bytes = number_of(size);
	if (!core_check_time(size, is_staged, subtract_capped(deadline, clock_now()), e))
		return false;
	if (!is_staged) {
		struct core_content content = { .hold = hold, .may_give_up = true };
		return core_content_of_plan(&content, &core->plan, e) &&
		       pipeline_seal_memory(p, &content, e);
	}
	progress_begin(p->request->progress, "copying its memory", size);
	const bool is_copied = core_fill_stage(core, hold, p->request->progress, e);
	if (is_copied)
		hold_let_go(hold);
	progress_end(p->request->progress);
	return is_copied;
}

/* The first work under a hold, in two tasks that run side by side. */
struct first_work {
	struct pipeline *pipeline;
	const struct process *process;
	struct hold *hold;
	struct mappings final_map;
	struct err map_failure; /* its code is 0 if the map was read */
};

static void first_work_release(struct first_work *w)
{
	mappings_release(&w->final_map);
}

static bool take_stacks(struct first_work *w, struct err *e)
{
	struct pipeline *p = w->pipeline;
	struct image *i = &p->image;
	struct err failure;

	if (!image_make_notes(i, &w->hold->method, w->process, &p->evidence, e))
		return false;
	/* The map from before the hold serves, unless a thread has started or moved since. */
	if (!w->hold->method.has_final_map && !image_maps_all_threads(i) &&
	    !mappings_read(&i->mappings, w->hold->memory.dir, &failure) &&
	    verdict_wants_core(&p->verdict))
		pipeline_give_up_core(p, w->hold, &failure);
	image_save_stacks(i, live_memory_reader(&w->hold->memory), w->hold);
	return true;
}

static bool do_first_work(struct tasks *tasks, void *context, struct err *e)
{
	enum { STACKS, MAP };
	struct first_work *w = context;
	struct err failure;

	for (uint64_t task = 0; tasks_take(tasks, &task);) {
		if (task == STACKS && !take_stacks(w, e))
			return false;
		if (task == MAP && !mappings_read(&w->final_map, w->hold->memory.dir, &failure))
			w->map_failure = failure;
	}
	return true;
}

/* A whole core needs the map as it is now. That walks all page tables, so the stacks do not wait.
 */
static bool take_stacks_and_map(struct pipeline *p, const struct process *process,
				struct hold *hold, struct err *e)
{
	const bool needs_map = verdict_wants_core(&p->verdict) && !hold->method.has_final_map;
	SCOPED(first_work) w = { p, process, hold };

	if (!parallel_run(1 + needs_map, do_first_work, &w, e))
		return false;
	if (needs_map && w.map_failure.code == 0) {
		mappings_release(&p->image.mappings);
		p->image.mappings = TAKE(w.final_map);
	} else if (needs_map && verdict_wants_core(&p->verdict)) {
		pipeline_give_up_core(p, hold, &w.map_failure);
	}
	return true;
}

void take_held(struct pipeline *p, const struct process *process, struct hold *hold)
{
	struct image *i = &p->image;
	struct err e;

	if (!take_stacks_and_map(p, process, hold, &e)) {
		take_unheld(p, process, hold, &e);
		return;
	}
	take_modules(p, process, hold);
	pipeline_note_death(p);
	if (i->has_stacks ? !image_add_file_note(i, &e) : !hold_explain_lapse(hold, &e)) {
		i->has_stacks = false;
		p->verdict.missed_stacks = true;
		pipeline_give_up_core(p, hold, &e);
	} else if (verdict_wants_core(&p->verdict) &&
		   !(core_lay_out(&p->core, i, &hold->memory, &p->evidence, &e) &&
		     take_pages(p, hold, &e))) {
		if (e.code == ESRCH)
			hold_explain_lapse(hold, &e);
		pipeline_give_up_core(p, hold, &e);
	}
	pipeline_let_go(p, hold);
}

void take_unheld(struct pipeline *p, const struct process *process, struct hold *hold,
		 const struct err *why)
{
	struct evidence *ev = &p->evidence;

	hold_let_go(hold);
	p->verdict.missed_stacks = true;
	if (why->code == EBUSY)
		verdict_lower(&p->verdict, KEEP_STACKS, DEGRADED_TRACED,
			      text_or(arena_printf(&ev->arena, "there is no core and no stack: %s",
						   why->text),
				      why->text),
			      ev);
	else
		pipeline_give_up_core(p, hold, why);
	if (hold->memory.mem > 0) {
		p->image.saved.source = live_memory_reader(&hold->memory);
		take_modules(p, process, hold);
	}
	pipeline_let_go(p, hold);
}
