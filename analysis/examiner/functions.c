#include "analysis/examiner/functions.h"

#include "base/sys/clock.h"

#define TIMEOUT (15 * SECOND)

static bool ask_about_offset(struct examiner *x, enum message_kind kind, struct examined_file file,
			     uint64_t offset, struct buf *answer, struct err *e)
{
	uint8_t body[sizeof offset];
	const struct question q = { kind, &file, SPAN_OF_ARRAY(body), KIB };

	store_le(body, offset, sizeof body);
	if (x->timeouts > 0)
		return err_set(e, ERR_NO_ANSWER, "its file system does not answer");
	return examiner_ask(x, &q, &(struct budget){ deadline_in(TIMEOUT) }, answer, e);
}

static enum breakpoint_safety take_safety(struct cursor *c)
{
	const uint64_t safety = cursor_le(c, 1);

	return safety <= BREAKPOINT_SAFE ? (enum breakpoint_safety)safety : BREAKPOINT_UNSAFE;
}

static void take_offsets(struct cursor *c, struct code_offsets *all)
{
	for (uint64_t left = cursor_le(c, 1); left > 0; left--)
		if (!code_offsets_add(all, cursor_le(c, 8)))
			c->overrun = true;
}

bool examiner_read_function(struct examiner *x, struct examined_file file, uint64_t offset,
			    struct function_code *out, struct err *e)
{
	SCOPED(buf) answer = { 0 };

	if (!ask_about_offset(x, ASK_FUNCTION, file, offset, &answer, e))
		return false;
	if (answer.len == 0)
		return err_set(e, EINVAL, "it is not a function");
	struct cursor c = cursor_at(buf_span(&answer), 0);
	struct function_code code = { .entry = take_safety(&c) };
	take_offsets(&c, &code.returns);
	code.has_other_exits = cursor_le(&c, 1);
	take_offsets(&c, &code.return_sites);
	if (c.overrun)
		return examiner_reject(x, e);
	*out = code;
	return true;
}

enum breakpoint_safety examiner_check_return_site(struct examiner *x, struct examined_file file,
						  uint64_t offset)
{
	SCOPED(buf) answer = { 0 };

	if (!ask_about_offset(x, ASK_RETURN_SITE, file, offset, &answer, ERR_IGNORED))
		return BREAKPOINT_UNSAFE;
	struct cursor c = cursor_at(buf_span(&answer), 0);
	return take_safety(&c);
}
