#include "collector/hold/clone.h"

#include "base/sys/clock.h"

/* More would make the pause as long as that of an ordinary copy, and this is not staged memory. */
#define COPIED_MAX (64 * MIB)

void clone_hold_release(struct clone_hold *c)
{
	side_copy_release(&c->copied);
	process_release(&c->clone);
}

static bool escapes_a_clone(const struct mappings *all, const struct mapping *m)
{
	return m->flags & (MAPPING_SHARED | MAPPING_NOT_INHERITED) &&
	       mapping_dump_size(m, all->filter) > 0;
}

static bool any_escapes(const struct mappings *all)
{
	VEC_EACH(m, all)
		if (escapes_a_clone(all, m))
			return true;
	return false;
}

static bool copy_what_escapes(struct clone_hold *c, const struct hold *stop, struct mappings *map,
			      struct err *e)
{
	if (!mappings_read(map, stop->memory.dir, e))
		return false;
	if (!side_copy_make(&c->copied, &stop->memory, map, escapes_a_clone, COPIED_MAX,
			    stop->method.deadline, e))
		return e->code == EFBIG &&
		       err_set(e, ENOTSUP,
			       "it has more than %s of memory that a clone would not freeze",
			       size_phrase(COPIED_MAX).text);
	if (tracer_holds(c->tracer))
		return true;
	mappings_forget_copies(map);
	return err_set(e, ERR_DEADLINE, "time ran out");
}

static bool is_kept(void *context)
{
	const struct clone_hold *c = context;

	return tracer_keeps_clone(c->tracer);
}

static bool is_still_its_child(const struct clone_hold *c)
{
	SCOPED(buf) stat = { 0 };

	return io_read_file(c->clone.dir, "stat", 4 * KIB, &stat, ERR_IGNORED) &&
	       stat_number(buf_span(&stat), STAT_PARENT) == (uint64_t)c->original;
}

static uint64_t give_up(void *context, struct err *warning)
{
	const struct clone_hold *c = context;
	struct err e;

	if (!tracer_finish(c->tracer, &e))
		*warning = e;
	else if (!c->has_copies && any_escapes(c->map))
		err_format(warning, ESTALE,
			   "shared memory that was mapped just before the pause is not of the same "
			   "instant as the rest");
	else if (is_still_its_child(c))
		err_format(
			warning, ECHILD,
			"the process was frozen or stopped before it could reap its clone, so pid "
			"%d may stay a zombie",
			c->clone.pid);
	return c->tracer->held_ns;
}

bool clone_hold_begin(struct clone_hold *c, struct stop_hold *stop, struct mappings *map,
		      uint64_t limit_ns, struct hold *hold, struct err *e)
{
	SCOPED(live_memory) memory = { 0 };

	*c = (struct clone_hold){ &stop->tracer, stop->process->pid, .map = map,
				  .has_copies = any_escapes(map) };
	if (c->tracer->report.clone == 0) {
		*e = c->tracer->report.clone_failure;
		return false;
	}
	if (!process_open(&c->clone, c->tracer->report.clone, e) ||
	    !live_memory_open(&memory, &c->clone, map, e) ||
	    (c->has_copies && !copy_what_escapes(c, hold, map, e)))
		return false;
	tracer_resume(c->tracer);

	live_memory_release(&hold->memory);
	hold->memory = TAKE(memory);
	hold->memory.copy = &c->copied.pages;
	hold->limit = (struct hold_limit){ .ns = limit_ns };
	hold_begin(hold, (struct hold_method){ is_kept, give_up, c, deadline_in(limit_ns),
					       "its clone had to be given up", ESRCH, GAP_FORK,
					       .registers = &c->tracer->registers,
					       .has_final_map = c->has_copies });
	return true;
}
