#include "collector/entry/forked.h"

#include "base/sys/clock.h"
#include "collector/entry/stopped.h"
#include "collector/pipeline/take.h"

/* More would make the pause as long as that of an ordinary copy, and it is not staged memory. */
#define COPIED_MAX (64 * MIB)

void forked_release(struct forked *f)
{
	saved_pages_release(&f->copied);
	process_release(&f->clone);
}

void forked_note_refusal(struct job *j, const struct err *why)
{
	untyped_evidence_gap(&j->evidence, "fork", "it was copied instead, since %s", why->text);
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

static bool copy_pages(void *context, uint64_t address, uint64_t len, enum read_method method,
		       struct err *e)
{
	(void)method;
	return saved_pages_add(context, address, address + len, e) ||
	       (e->code == EFBIG &&
		err_set(e, ENOTSUP, "it has more than %s of memory that a clone would not freeze",
			size_phrase(COPIED_MAX).text));
}

static bool copy_what_escapes(struct forked *f, struct err *e)
{
	struct image *i = &f->job->image;

	f->copied = (struct saved_pages){ .limit = COPIED_MAX,
					  .source = live_memory_reader(&i->memory) };
	if (!mappings_read(&i->mappings, i->memory.dir, e))
		return false;
	VEC_EACH(m, &i->mappings)
		if (escapes_a_clone(&i->mappings, m) &&
		    !live_memory_scan(&i->memory, m, mapping_dump_size(m, i->mappings.filter),
				      (struct page_visitor){ copy_pages, &f->copied }, e))
			return false;
	f->copied.source = (struct reader){ 0 };
	return tracer_holds(f->tracer) || err_set(e, ERR_DEADLINE, "time ran out");
}

/* What must be done while the process is stopped. Then the job's memory is the clone's. */
static bool switch_to_clone(struct forked *f, bool has_copies, struct err *e)
{
	struct image *i = &f->job->image;
	SCOPED(live_memory) memory = { 0 };

	if (f->tracer->report.clone == 0) {
		*e = f->tracer->report.clone_failure;
		return false;
	}
	if (!process_open(&f->clone, f->tracer->report.clone, e) ||
	    !live_memory_open(&memory, &f->clone, &i->mappings, e) ||
	    (has_copies && !copy_what_escapes(f, e)))
		return false;
	live_memory_release(&i->memory);
	i->memory = TAKE(memory);
	return true;
}

static bool is_kept(void *context)
{
	const struct forked *f = context;

	return tracer_keeps_clone(f->tracer);
}

static uint64_t give_up(void *context)
{
	struct forked *f = context;
	struct err e;

	if (!tracer_finish(f->tracer, &e))
		untyped_evidence_gap(&f->job->evidence, "fork", "%s", e.text);
	return f->tracer->held_ns;
}

bool forked_take(struct forked *f, struct job *j, struct tracer *t)
{
	struct image *i = &j->image;
	const bool has_copies = any_escapes(&i->mappings);
	struct err e;

	*f = (struct forked){ .job = j, .tracer = t };
	if (!switch_to_clone(f, has_copies, &e)) {
		forked_note_refusal(j, &e);
		return false;
	}
	tracer_resume(t);
	json_put_text(j->capture, "method", "fork");
	job_hold(j, (struct hold){ is_kept, give_up, f,
				   deadline_in(policy_number(&j->policy, SET_MAX_HOLD)),
				   SET_MAX_HOLD, "its clone had to be given up" });
	if (!stopped_take_registers(j, buf_span(&t->registers), (struct span){ 0 }, &e)) {
		unstopped_take(j, &e);
		return true;
	}
	if (!has_copies)
		stopped_refresh_map(j);
	if (!has_copies && any_escapes(&i->mappings))
		untyped_evidence_gap(&j->evidence, "fork",
			     "shared memory that was mapped just before the pause is not of the "
			     "same instant as the rest");
	job_take_stacks(j, live_memory_reader(&i->memory));
	stopped_take_rest(j, has_copies ? &f->copied : NULL);
	return true;
}
