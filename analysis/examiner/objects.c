#include "analysis/examiner/objects.h"

#include "base/sys/clock.h"

#define FILE_TIMEOUT (15 * SECOND)
#define ALL_FILES_TIMEOUT (10 * MINUTE)
#define LINES_TIMEOUT (60 * SECOND)
#define LINES_ANSWER_MAX (64 * MIB)
/* A process can have thousands of files on a server that hangs. We do not wait for each. */
enum { TIMEOUTS_MAX = 3 };

static bool ask_about_file(struct examiner *x, enum message_kind kind, struct examined_file file,
			   struct span body, struct buf *answer, struct err *e)
{
	const struct question q = { kind, &file, 1, body, MIB };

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
	links.has_dwarf = cursor_le(&c, 1);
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

static void take_places(struct cursor *c, struct line_lookup *lookup, struct arena *arena)
{
	for (uint64_t left = cursor_le(c, 1); left > 0; left--) {
		struct source_place place = { arena_text(arena, message_take_text(c)) };
		place.file = arena_text(arena, message_take_text(c));
		place.line = cursor_le32(c);
		if (c->overrun)
			return;
		LIST_PUSH(arena, &lookup->places, place);
	}
}

bool examiner_find_lines(struct examiner *x, const struct line_files *files,
			 struct line_lookup *lookups, size_t count, struct arena *arena,
			 struct err *e)
{
	const struct examined_file all[] = { files->binary, files->debug, files->shared_debug };
	SCOPED(buf) offsets = { 0 };
	SCOPED(buf) answer = { 0 };

	for (size_t i = 0; i < count; i++)
		buf_add_le(&offsets, lookups[i].offset, 8);
	const struct question q = { ASK_LINES, all, ARRAY_LEN(all), buf_span(&offsets),
				    LINES_ANSWER_MAX };
	if (!buf_check(&offsets, e) ||
	    !examiner_ask(x, &q, &(struct budget){ deadline_in(LINES_TIMEOUT) }, &answer, e))
		return false;
	struct cursor c = cursor_at(buf_span(&answer), 0);
	for (size_t i = 0; i < count; i++)
		take_places(&c, &lookups[i], arena);
	return !c.overrun || examiner_reject(x, e);
}
