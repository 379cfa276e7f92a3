#include "collector/pipeline/unwinding.h"

#include "base/sys/clock.h"
#include "collector/pipeline/debug_files.h"

/* How much memory the examiner may ask for, beyond the pages that were saved beforehand. */
#define FURTHER_BYTES (64 * MIB)

void unwinding_release(struct unwinding *u)
{
	stack_release(&u->stack);
}

static void note_failure(struct unwinding *u, const struct err *e)
{
	u->has_failed = true;
	evidence_gap(u->evidence, u->subject, "some stacks are not unwound: %s", e->text);
}

static bool describe_process(struct image *i, struct evidence *ev, struct examined_process *out,
			     struct err *e)
{
	VEC_EACH(m, &i->modules) {
		module_open(&i->modules, m, &i->saved, ev);
		if (!VEC_PUSH(&out->modules, e,
			      (struct examined_module){ m->start, m->end,
							examined_file_of(&m->file), m->is_vdso }))
			return false;
	}
	VEC_EACH(m, &i->mappings)
		if (m->access & PF_X &&
		    !VEC_PUSH(&out->code, e, (struct address_range){ m->start, m->end }))
			return false;
	return true;
}

void unwinding_begin(struct unwinding *u, const struct arch *arch, uint64_t time_ns)
{
	struct saved_pages *saved = &u->image->saved;
	SCOPED(examined_process) process = { .arch = arch };
	struct err e;
	const bool is_described = describe_process(u->image, u->evidence, &process, &e);

	saved->limit = saved->bytes.len + FURTHER_BYTES;
	/* The examiner keeps few pages, and may ask for one again. */
	u->budget = (struct budget){ deadline_in(time_ns), saved_pages_reader(saved),
				     2 * saved->limit / PAGE_BYTES };
	if (!is_described || !examiner_load_process(u->examiner, &process, &u->budget, &e))
		note_failure(u, &e);
}

void unwinding_next(struct unwinding *u, const struct stack_start *start)
{
	struct err e;

	if (!u->has_failed && !examiner_unwind(u->examiner, start, &u->budget, &u->stack, &e))
		note_failure(u, &e);
	if (u->has_failed)
		stack_set_to_pc(&u->stack, start->arch, start->registers);
	if (TAKE(u->budget.ran_out_of_pages))
		evidence_gap(u->evidence, u->subject,
			     "some stacks are cut short: they span more memory than we read for "
			     "unwinding");
}

static struct frame frame_of(const struct unwinding *u, const struct stack_frame *f)
{
	struct arena *arena = &u->evidence->arena;
	const uint64_t instruction = f->pc - !(f->flags & FRAME_EXACT);
	const struct mapping *mapping = mappings_find(&u->image->mappings, instruction);
	const struct module *m = modules_at(&u->image->modules, instruction);
	struct frame frame = {
		.exact = f->flags & FRAME_EXACT,
		.interrupted = f->flags & FRAME_INTERRUPTED,
		.after_gap = f->flags & FRAME_AFTER_GAP,
		/* After a stack smash, a pc that is not in code spells the process's data. */
		.outside_code = f->pc != 0 && !(mapping && mapping->access & PF_X),
		.recursion = { number_if(f->cycle_len > 0, f->cycle_len),
			       number_if(f->cycle_len > 0, f->cycle_count) },
	};

	if (frame.outside_code)
		return frame;
	frame.pc = address_of(f->pc);
	if (m) {
		frame.module = arena_text(arena, span_of(m->path));
		frame.offset = address_of(f->pc - m->start);
		frame.function = arena_text(arena, f->function);
	}
	return frame;
}

struct frames unwinding_frames(const struct unwinding *u, size_t depth)
{
	const size_t len = MIN(depth, u->stack.len);
	struct frame *frames = arena_alloc(&u->evidence->arena, len, sizeof *frames);

	if (!frames)
		return (struct frames){ 0 };
	for (size_t n = 0; n < len; n++)
		frames[n] = frame_of(u, &u->stack.frames[n]);
	return (struct frames){ frames, len, len, true };
}
