#include "analysis/stack/unwind.h"

#define MESSAGE_MAX (1 * MIB)

static void stack_release(struct stack *s)
{
	VEC_EACH(frame, &s->frames)
		free(frame->function);
	VEC_RELEASE(&s->frames);
}

void stacks_release(struct stacks *s)
{
	VEC_EACH(stack, s)
		stack_release(stack);
	VEC_RELEASE(s);
}

static bool parse_stack(struct span message, struct stack *s, struct err *e)
{
	struct cursor c = cursor_at(message, 0);
	s->is_cut = cursor_le32(&c);
	s->fault.signal = cursor_le32(&c);
	s->fault.has_address = cursor_le32(&c);
	s->fault.address = cursor_le(&c, 8);
	s->fault.pc = cursor_le(&c, 8);
	s->fault.sp = cursor_le(&c, 8);
	while (c.rest.len > 0 && !c.overrun && s->frames.len < STACK_FRAMES_MAX) {
		struct stack_frame frame = { .pc = cursor_le(&c, 8) };
		frame.flags = cursor_le32(&c);
		frame.cycle_len = cursor_le32(&c);
		frame.cycle_count = cursor_le32(&c);
		const struct span name = cursor_take(&c, cursor_le(&c, 2));
		if (!VEC_PUSH(&s->frames, e, frame))
			return false;
		VEC_LAST(&s->frames)->function = name.len > 0 ? span_dup(name) : NULL;
	}
	return !c.overrun || err_set(e, EBADMSG, "the unwinder's answer makes no sense");
}

static bool ask_child(const struct unwind_input *input, uint64_t deadline, struct stacks *out,
		      struct err *e)
{
	struct unwind_input copy = *input;
	SCOPED_FREE int *fds = calloc(input->modules.len + 1, sizeof *fds);
	SCOPED(child) child = { 0 };
	SCOPED(buf) message = { 0 };
	size_t fd_count = 0;
	if (!fds)
		return err_memory(e);
	VEC_EACH(m, &input->modules)
		if (m->file.fd > 0)
			fds[fd_count++] = m->file.fd;
	if (!confined_start(&child, &(struct child_task){ unwind_serve, &copy, fds, fd_count }, e))
		return false;
	while (out->len < input->thread_count) {
		SCOPED(stack) s = { 0 };
		if (!message_receive(child.socket, MESSAGE_MAX, deadline, &message, NULL, e) ||
		    !parse_stack(buf_span(&message), &s, e) || !VEC_PUSH(out, e, TAKE(s)))
			return false;
	}
	return true;
}

bool unwind_threads(const struct unwind_input *input, uint64_t deadline, struct stacks *out,
		    struct err *e)
{
	stacks_release(out);
	if (ask_child(input, deadline, out, e))
		return true;
	while (out->len < input->thread_count) {
		SCOPED(stack) s = { .is_cut = true };
		const uint64_t pc = input->threads[out->len].registers.slots[input->arch->pc_slot];
		if (!VEC_PUSH(&s.frames, ERR_IGNORED,
			      (struct stack_frame){ .pc = pc, .flags = FRAME_EXACT }) ||
		    !VEC_PUSH(out, ERR_IGNORED, TAKE(s)))
			break;
	}
	return false;
}
