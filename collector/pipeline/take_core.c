#include "collector/pipeline/take_core.h"

#include "collector/pipeline/identity.h"

/* Of notes that are cut short, those that are whole are used. */
static bool read_notes(struct image *i, const struct core_layout *layout, struct reader file,
		       uint64_t size, struct err *e)
{
	const uint64_t len = MIN(layout->notes.stored, subtract_capped(size, layout->notes.offset));

	if (len == 0 && layout->notes.stored > 0)
		return err_set(e, ENODATA, "it ends before its notes, which have the registers");
	return (reader_add(file, layout->notes.offset, len, &i->notes.bytes, e) &&
		image_parse_notes(i, layout->arch, e)) ||
	       err_about(e, "its notes");
}

static void note_absent_stack(const struct image *i, const struct core_layout *layout,
			      struct evidence *ev)
{
	const uint64_t sp = i->notes.threads.items[0].registers.slots[i->arch->sp_slot];
	const struct segment *s = VEC_FLOOR(&layout->loads, address, sp);

	if (s && sp - s->address < s->size && s->flags & PF_W && s->stored == 0 &&
	    ev->capture.core_missing.len == 0)
		evidence_gap(ev, GAP_CORE,
			     "it was written without the stack, as under a coredump_filter that "
			     "leaves out private memory");
}

bool take_core_file(struct pipeline *p, struct reader file, uint64_t size,
		    const struct core_origin *origin, struct err *e)
{
	struct image *i = &p->image;
	struct evidence *ev = &p->evidence;
	const struct core_layout *layout = &p->core.layout;
	struct core_memory memory = { layout, file };

	if (!i->arch && !read_notes(i, layout, file, size, e))
		return false;
	identity_from_notes(ev, &i->notes.process);
	/* What was taken from a process that then went away may be incomplete. */
	modules_release(&i->modules);
	if (!mappings_of_core(&i->mappings, layout, &i->notes, core_memory_reader(&memory), e))
		return false;
	image_save_stacks(i, core_memory_reader(&memory), NULL);
	note_absent_stack(i, layout, ev);
	identity_check_arguments(ev, i);
	identity_find_title(ev, i);
	image_find_modules(i, i->notes.auxv, i->arch->word, ev);
	image_locate_modules(i, origin, ev);
	identity_find_program(ev, i);
	pipeline_note_death(p);
	if (p->verdict.level != KEEP_CORE)
		pipeline_copy_runtime_pages(p, NULL);
	i->saved.source = (struct reader){ 0 };
	return true;
}

bool take_stream_head(struct pipeline *p, struct stream *s, struct err *e)
{
	struct core_layout *layout = &p->core.layout;

	return stream_read_head(s, &p->core.head, layout, &p->image.notes.bytes, e) &&
	       (!core_has_notes_first(layout) || image_parse_notes(&p->image, layout->arch, e));
}

static void note_early_end(struct pipeline *p, const struct stream *s)
{
	core_note_truncation(&p->core, s->received,
			     s->ended.code ? s->ended.text : "its input ends early", &p->evidence);
	if (s->ended.code == ERR_DEADLINE)
		p->verdict.cause = DEGRADED_MAX_HOLD;
	else if (s->ended.code == ERR_OVER_LIMIT)
		p->verdict.cause = DEGRADED_MAX_CORE;
	else if (s->ended.code == ERR_INTERRUPTED)
		p->verdict.cause = DEGRADED_INTERRUPTED;
}

static bool seal_stream(struct pipeline *p, struct stream *s, struct hold *hold,
			const struct core_origin *origin, struct err *e)
{
	const uint64_t size = MIN(p->core.layout.size, STREAM_SIZE_MAX);
	struct err failure;

	/* max-core bounds how long a process waits, so it does not apply to an import. */
	s->limit = hold ? MIN(policy_number(&p->policy, SET_MAX_CORE), size) : size;
	/* A stream ends by itself when it must, and what has come of it is then kept. */
	if (!pipeline_seal_memory(p, &(struct core_content){ stream_source(s), size, .hold = hold },
				  e)) {
		p->verdict.missed_stacks = !p->image.has_stacks;
		return false;
	}
	if (s->received < p->core.layout.size)
		note_early_end(p, s);
	if (!p->image.has_stacks &&
	    !take_core_file(p, sealed_core_reader(&p->sealed_core, &p->destination.writer),
			    s->received, origin, &failure))
		evidence_gap(&p->evidence, GAP_STACKS, "%s", failure.text);
	if (p->verdict.level == KEEP_CORE)
		return true;
	/* The whole core was only the way to its stacks. */
	p->core.is_sealed = false;
	sealed_core_release(&p->sealed_core);
	return seal_drop_part(&p->destination, &p->image.modules, e);
}

void take_stream(struct pipeline *p, struct stream *s, struct hold *hold,
		 const struct core_origin *origin)
{
	struct err e;

	if (!seal_stream(p, s, hold, origin, &e))
		verdict_lower_for(&p->verdict, KEEP_STACKS, &e, &p->evidence);
}
