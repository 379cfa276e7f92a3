#include "analysis/examiner/frames.h"

static unsigned take_below(struct cursor *c, unsigned count)
{
	const unsigned value = (unsigned)cursor_le(c, 1);

	c->overrun = c->overrun || value >= count;
	return c->overrun ? 0 : value;
}

enum language answer_take_language(struct cursor *c)
{
	return (enum language)take_below(c, LANGUAGE_COUNT);
}

struct span answer_take_name(struct cursor *c)
{
	return span_slice(message_take_text(c), 0, NAME_LEN_MAX);
}

struct stack_frame answer_take_frame(struct cursor *c)
{
	struct stack_frame frame = { .pc = cursor_le(c, 8) };

	frame.flags = (uint8_t)cursor_le(c, 1);
	frame.language = answer_take_language(c);
	frame.function = answer_take_name(c);
	frame.file = answer_take_name(c);
	frame.line = cursor_le32(c);
	return frame;
}

struct stack_frame answer_take_stack_frame(struct cursor *c)
{
	const uint32_t cycle_len = cursor_le32(c);
	const uint32_t cycle_count = cursor_le32(c);
	struct stack_frame frame = answer_take_frame(c);

	frame.cycle_len = cycle_len;
	frame.cycle_count = cycle_count;
	return frame;
}

struct stack_wait answer_take_wait(struct cursor *c)
{
	struct stack_wait wait = { .kind = (enum wait_kind)take_below(c, WAIT_KIND_COUNT) };

	wait.lock = cursor_le(c, 8);
	wait.holder_tid = cursor_le32(c);
	wait.type = answer_take_name(c);
	return wait;
}
