#include "collector/entry/stopped.h"

#include "base/sys/parallel.h"
#include "capture/trace/registers.h"
#include "collector/pipeline/describe.h"
#include "collector/pipeline/take.h"

bool stopped_take_registers(struct job *j, struct span records, struct span siginfo, struct err *e)
{
	const struct arch *arch = NULL;

	buf_release(&j->image.notes.bytes);
	return registers_make_notes(records, &j->process, &j->evidence, siginfo,
				    &j->image.notes.bytes, &arch, e) &&
	       job_take_notes(j, arch, e);
}

void stopped_refresh_map(struct job *j)
{
	struct err e;

	if (!mappings_read(&j->image.mappings, j->image.memory.dir, &e) && job_wants_core(j))
		job_degrade_by(j, KEEP_STACKS, &e);
}

static void take_stacks(struct job *j)
{
	struct image *i = &j->image;

	VEC_EACH(thread, &i->notes.threads)
		if (!mappings_find(&i->mappings, thread->registers.slots[i->arch->sp_slot]) ||
		    !mappings_find(&i->mappings, thread->registers.slots[i->arch->pc_slot])) {
			stopped_refresh_map(j);
			break;
		}
	job_take_stacks(j, live_memory_reader(&i->memory));
}

struct first_look {
	struct job *job;
	struct span records;
	int dir;
	struct mappings map;
	bool has_map;
	struct err map_failure;
};

static void first_look_release(struct first_look *f)
{
	mappings_release(&f->map);
}

/* The map takes a walk over all page tables, for which the stacks must not wait. */
static bool look(struct tasks *tasks, void *context, struct err *e)
{
	enum { THREADS, MAP };
	struct first_look *f = context;

	for (uint64_t task = 0; tasks_take(tasks, &task);) {
		if (task == MAP)
			f->has_map = mappings_read(&f->map, f->dir, &f->map_failure);
		else if (stopped_take_registers(f->job, f->records, (struct span){ 0 }, e))
			take_stacks(f->job);
		else
			return false;
	}
	return true;
}

bool stopped_take_threads(struct job *j, struct span records, struct err *e)
{
	SCOPED(first_look) f = { j, records, j->image.memory.dir };

	if (!parallel_run(1 + job_wants_core(j), look, &f, e))
		return false;
	if (f.has_map) {
		mappings_release(&j->image.mappings);
		j->image.mappings = TAKE(f.map);
	} else if (job_wants_core(j)) {
		job_degrade_by(j, KEEP_STACKS, &f.map_failure);
	}
	return true;
}

void stopped_take_rest(struct job *j, const struct saved_pages *copied)
{
	struct err e;

	job_take_modules(j);
	describe_signal_details(j);
	if (!j->image.has_stacks)
		job_explain_lapse(j, &e);
	if (!j->image.has_stacks || !job_add_file_note(j, &e)) {
		j->image.has_stacks = false;
		j->image.has_missed_stacks = true;
		job_degrade_by(j, KEEP_STACKS, &e);
	} else if (job_wants_core(j) && !(job_make_layout(j, &e) && job_take_core(j, copied, &e))) {
		if (e.code == ESRCH)
			job_explain_lapse(j, &e);
		job_degrade_by(j, KEEP_STACKS, &e);
	}
	job_let_go(j);
}

void unstopped_take(struct job *j, const struct err *why)
{
	struct image *i = &j->image;

	job_let_go(j);
	i->has_missed_stacks = true;
	if (why->code == EBUSY)
		job_degrade(j, KEEP_STACKS, "traced",
			    path_format("there is no core and no stack: %s", why->text).text);
	else
		job_degrade_by(j, KEEP_STACKS, why);
	if (i->memory.mem <= 0)
		return;
	i->saved.source = live_memory_reader(&i->memory);
	job_take_modules(j);
	job_let_go(j);
}
