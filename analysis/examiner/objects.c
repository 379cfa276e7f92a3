#include "analysis/examiner/objects.h"

#include "base/sys/clock.h"

#define FILE_TIMEOUT (15 * SECOND)
#define FILE_ANSWER_MAX (16 * MIB)
/* A process can have thousands of files on a server that hangs. We do not wait for each. */
enum { TIMEOUTS_MAX = 3 };

static bool ask_about_file(struct examiner *x, enum message_kind kind, struct examined_file file,
			   struct span body, struct buf *answer, struct err *e)
{
	const struct question q = { kind, &file, body, FILE_ANSWER_MAX };

	if (x->timeouts >= TIMEOUTS_MAX || x->file_wait_ns >= ALL_FILES_TIMEOUT)
		return err_set(e, ERR_NO_ANSWER, "its file system does not answer");
	const uint64_t asked_at = clock_now();
	const bool is_answered =
		examiner_ask(x, &q, &(struct budget){ asked_at + FILE_TIMEOUT }, answer, e);
	x->file_wait_ns += clock_now() - asked_at;
	return is_answered;
}

bool examiner_read_debug_links(struct examiner *x, struct examined_file file,
			       struct debug_links *out, struct err *e)
{
	SCOPED(buf) answer = { 0 };

	if (!ask_about_file(x, ASK_DEBUG_LINKS, file, (struct span){ 0 }, &answer, e))
		return false;
	if (answer.len == 0)
		return err_set(e, ENOEXEC, "it is not an ELF file");
	struct cursor c = cursor_at(buf_span(&answer), 0);
	struct debug_links links = { .id = build_id_of(message_take_text(&c)) };
	span_copy(message_take_text(&c), links.name, sizeof links.name);
	links.crc = cursor_le32(&c);
	span_copy(message_take_text(&c), links.shared_path, sizeof links.shared_path);
	links.shared_id = build_id_of(message_take_text(&c));
	links.content = (uint8_t)cursor_le(&c, 1);
	if (c.overrun)
		return examiner_reject(x, e);
	*out = links;
	return true;
}

bool examiner_find_symbol(struct examiner *x, struct examined_file file, const char *name,
			  uint64_t *offset, struct err *e)
{
	SCOPED(buf) answer = { 0 };

	if (!ask_about_file(x, ASK_SYMBOL, file, span_of(name), &answer, e))
		return false;
	if (answer.len == 0)
		return err_set(e, ENOENT, "it has no symbol %s", name);
	*offset = span_le(buf_span(&answer), 0, 8);
	return true;
}

bool examiner_read_split_units(struct examiner *x, struct examined_file file, struct arena *arena,
			       struct split_units *out, struct err *e)
{
	SCOPED(buf) answer = { 0 };

	if (!ask_about_file(x, ASK_SPLIT_UNITS, file, (struct span){ 0 }, &answer, e))
		return false;
	for (struct cursor c = cursor_at(buf_span(&answer), 0); c.rest.len > 0;) {
		struct split_unit unit = { cursor_le(&c, 8) };
		unit.folder = arena_text(arena, message_take_text(&c));
		unit.name = arena_text(arena, message_take_text(&c));
		if (c.overrun)
			return examiner_reject(x, e);
		LIST_PUSH(arena, out, unit);
	}
	return arena_check(arena, e);
}
