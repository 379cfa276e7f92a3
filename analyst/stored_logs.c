#include "analyst/stored_logs.h"

#define LOG_MAX (16 * MIB)
enum { LAST_LINES = 5 };

bool stored_log_read(struct reading *r, const struct log_file *log, struct buf *out, struct err *e)
{
	struct part *memory = NULL;

	return reading_part(r, PART_MEMORY, &memory, e) &&
	       part_read(memory, text_or(log->file, ""), LOG_MAX, out, e);
}

/* Errors are likeliest to be in the first of these that there is. */
static const struct log_file *main_log(const struct evidence *ev)
{
	static const char *const names[] = { "logs/stderr", "logs/container", "logs/journal",
					     "logs/stdout" };

	ARRAY_EACH(name, names)
		VEC_EACH(log, &ev->attachments)
			if (text_equal(log->file, *name))
				return log;
	return NULL;
}

void stored_logs_read_last_lines(struct reading *r, struct evidence *ev)
{
	const struct log_file *log = main_log(ev);
	SCOPED(buf) text = { 0 };
	struct span lines[LAST_LINES];
	size_t count = 0;

	if (!log || !stored_log_read(r, log, &text, ERR_IGNORED))
		return;
	for (struct span rest = buf_span(&text); rest.len > 0 && count < LAST_LINES;) {
		lines[count] = span_cut_last(&rest, '\n');
		span_chop(&lines[count], "\r");
		count += span_trim(lines[count]).len > 0;
	}
	while (count > 0)
		LIST_PUSH(&ev->arena, &ev->last_lines,
			  text_or(arena_string(&ev->arena, lines[--count]), ""));
}
