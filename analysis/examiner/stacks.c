#include "analysis/examiner/stacks.h"

#include <signal.h>

#define STACK_ANSWER_MAX (2 * MIB)

void stack_release(struct stack *s)
{
	buf_release(&s->answer);
	VEC_RELEASE(&s->frames);
	*s = (struct stack){ 0 };
}

void stack_set_to_pc(struct stack *s, const struct arch *arch, const struct registers *registers)
{
	stack_release(s);
	s->is_cut = true;
	ignore_result(
		VEC_PUSH(&s->frames, ERR_IGNORED,
			 (struct stack_frame){ registers->slots[arch->pc_slot], FRAME_EXACT }));
}

static bool ask_about_thread(struct examiner *x, enum message_kind kind,
			     const struct stack_start *start, struct budget *budget,
			     struct buf *answer, struct err *e)
{
	SCOPED(buf) body = { 0 };

	buf_add_byte(&body, (uint8_t)start->source);
	buf_add_le(&body, (uint32_t)start->tid, 4);
	buf_add_le(&body, start->fault_address, 8);
	for (size_t i = 0; i < REGISTERS_MAX; i++)
		buf_add_le(&body, start->registers->slots[i], 8);
	buf_add(&body, start->top);
	const struct question q = { kind, .body = buf_span(&body), .answer_max = STACK_ANSWER_MAX };
	return buf_check(&body, e) && examiner_ask(x, &q, budget, answer, e);
}

static bool parse_stack(struct stack *s)
{
	struct cursor c = cursor_at(buf_span(&s->answer), 0);

	s->gaps = message_take_text(&c);
	s->is_cut = cursor_le(&c, 1);
	s->fault.signal = (int)cursor_le(&c, 1);
	s->fault.has_address = cursor_le(&c, 1);
	s->fault.address = cursor_le(&c, 8);
	s->fault.pc = cursor_le(&c, 8);
	s->fault.sp = cursor_le(&c, 8);
	s->fault.instruction = (enum refused_instruction)(cursor_le(&c, 1) % REFUSED_COUNT);
	s->fault.pointer = (enum bad_pointer)(cursor_le(&c, 1) % POINTER_COUNT);
	s->name = answer_take_name(&c);
	s->state = answer_take_name(&c);
	s->wait = answer_take_wait(&c);
	while (c.rest.len > 0 && !c.overrun && s->frames.len < STACK_FRAMES_MAX &&
	       VEC_PUSH(&s->frames, ERR_IGNORED, answer_take_stack_frame(&c)))
		continue;
	s->is_cut = s->is_cut || c.rest.len > 0;
	return !c.overrun && s->fault.signal < NSIG;
}

bool examiner_unwind(struct examiner *x, const struct stack_start *start, struct budget *budget,
		     struct stack *out, struct err *e)
{
	stack_release(out);
	return ask_about_thread(x, ASK_STACK, start, budget, &out->answer, e) &&
	       (parse_stack(out) || examiner_reject(x, e));
}

void found_exception_release(struct found_exception *found)
{
	buf_release(&found->answer);
}

static bool parse_exception(struct found_exception *found)
{
	struct cursor c = cursor_at(buf_span(&found->answer), 0);

	found->gaps = message_take_text(&c);
	if (c.rest.len == 0)
		return !c.overrun;
	found->language = answer_take_language(&c);
	found->type = answer_take_name(&c);
	found->place = answer_take_frame(&c);
	found->column = cursor_le32(&c);
	found->task_id = cursor_le(&c, 8);
	found->place_is_heuristic = cursor_le(&c, 1);
	found->message_is_heuristic = cursor_le(&c, 1);
	found->message = message_take_text(&c);
	return !c.overrun;
}

bool examiner_find_exception(struct examiner *x, const struct stack_start *start,
			     struct budget *budget, struct found_exception *out, struct err *e)
{
	return ask_about_thread(x, ASK_EXCEPTION, start, budget, &out->answer, e) &&
	       (parse_exception(out) || examiner_reject(x, e));
}
