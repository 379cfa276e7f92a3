#include "analysis/stack/unwinding.h"

void unwinding_release(struct unwinding *u)
{
	stack_release(&u->stack);
}

static void note_failure(struct unwinding *u, const struct err *e)
{
	u->has_failed = true;
	evidence_gap(u->evidence, u->subject, "some stacks are not unwound: %s", e->text);
}

void unwinding_begin(struct unwinding *u)
{
	struct err e;

	if (!examiner_load_process(u->examiner, u->process, &u->budget, &e))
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
	const struct examined_module *m = examined_module_at(u->process, instruction);
	struct frame frame = {
		.exact = f->flags & FRAME_EXACT,
		.interrupted = f->flags & FRAME_INTERRUPTED,
		.after_gap = f->flags & FRAME_AFTER_GAP,
		.guessed = f->flags & FRAME_GUESSED,
		/* After a stack smash, a pc that is not in code spells the process's data. */
		.outside_code = f->pc != 0 && !examined_code_at(u->process, instruction),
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
