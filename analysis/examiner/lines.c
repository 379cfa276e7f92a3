#include "analysis/examiner/lines.h"

#include "base/sys/clock.h"

#define LINES_ANSWER_MAX (64 * MIB)

static void take_places(struct cursor *c, struct line_lookup *lookup, struct arena *arena)
{
	lookup->code_hash = cursor_le(c, 8);
	for (uint64_t left = cursor_le(c, 1); left > 0; left--) {
		struct source_place place = { arena_text(arena, message_take_text(c)) };
		place.file = arena_text(arena, message_take_text(c));
		place.line = cursor_le32(c);
		if (c->overrun)
			return;
		LIST_PUSH(arena, &lookup->places, place);
	}
}

bool examiner_find_lines(struct examiner *x, const struct line_question *q, struct arena *arena,
			 struct err *e)
{
	struct budget budget = { deadline_in(q->time_ns), .files = q->process->files };
	SCOPED(buf) body = { 0 };
	SCOPED(buf) answer = { 0 };

	buf_add_le(&body, q->module, 4);
	buf_add_byte(&body, q->wants_hashes);
	for (size_t i = 0; i < q->count; i++)
		buf_add_le(&body, q->lookups[i].offset, 8);
	if (!buf_check(&body, e) ||
	    (!x->has_process && !examiner_load_process(x, q->process, &budget, e)) ||
	    !examiner_ask(x,
			  &(struct question){ ASK_LINES, NULL, buf_span(&body), LINES_ANSWER_MAX },
			  &budget, &answer, e))
		return false;
	struct cursor c = cursor_at(buf_span(&answer), 0);
	for (size_t i = 0; i < q->count; i++)
		take_places(&c, &q->lookups[i], arena);
	return !c.overrun || examiner_reject(x, e);
}
