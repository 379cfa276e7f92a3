#include "analysis/examiner/stacks.h"

#include <signal.h>

#define STACK_ANSWER_MAX (1 * MIB)

void stack_release(struct stack *s)
{
	buf_release(&s->answer);
	s->len = 0;
}

void stack_set_to_pc(struct stack *s, const struct arch *arch, const struct registers *registers)
{
	s->frames[0] = (struct stack_frame){ registers->slots[arch->pc_slot], FRAME_EXACT };
	s->len = 1;
	s->is_cut = true;
	s->fault = (struct handled_fault){ 0 };
}

static bool parse_stack(struct stack *s)
{
	struct cursor c = cursor_at(buf_span(&s->answer), 0);

	s->is_cut = cursor_le(&c, 1);
	s->fault.signal = (int)cursor_le(&c, 1);
	s->fault.has_address = cursor_le(&c, 1);
	s->fault.address = cursor_le(&c, 8);
	s->fault.pc = cursor_le(&c, 8);
	s->fault.sp = cursor_le(&c, 8);
	while (c.rest.len > 0 && !c.overrun && s->len < STACK_FRAMES_MAX) {
		struct stack_frame *frame = &s->frames[s->len++];
		frame->pc = cursor_le(&c, 8);
		frame->flags = (uint8_t)cursor_le(&c, 1);
		frame->cycle_len = cursor_le32(&c);
		frame->cycle_count = cursor_le32(&c);
		frame->function = span_slice(message_take_text(&c), 0, NAME_LEN_MAX);
	}
	return !c.overrun && s->fault.signal < NSIG;
}

bool examiner_unwind(struct examiner *x, const struct stack_start *start, struct budget *budget,
		     struct stack *out, struct err *e)
{
	SCOPED(buf) body = { 0 };

	buf_add_byte(&body, (uint8_t)start->source);
	for (size_t i = 0; i < start->arch->register_count; i++)
		buf_add_le(&body, start->registers->slots[i], 8);
	buf_add(&body, start->top);
	const struct question q = { ASK_STACK, .body = buf_span(&body),
				    .answer_max = STACK_ANSWER_MAX };
	stack_release(out);
	return buf_check(&body, e) && examiner_ask(x, &q, budget, &out->answer, e) &&
	       (parse_stack(out) || examiner_reject(x, e));
}
