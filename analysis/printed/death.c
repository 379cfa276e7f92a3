#include "analysis/printed/death.h"

#include "analysis/printed/formats.h"

/* A process that has written more than that after a report has outlived it. */
enum { AFTER_MAX = 4096, MESSAGE_MAX = 4096 };

static printed_format *const formats[LANGUAGE_COUNT] = {
	[LANGUAGE_NATIVE] = printed_by_sanitizer,
	[LANGUAGE_PYTHON] = printed_by_python,
	[LANGUAGE_GO] = printed_by_go,
	[LANGUAGE_JAVA] = printed_by_java,
	[LANGUAGE_JAVASCRIPT] = printed_by_node,
	[LANGUAGE_RUST] = printed_by_rust,
};

/* On a terminal, reports have colours. */
static void add_without_colours(struct buf *out, struct span text)
{
	while (text.len > 0) {
		for (struct span plain = span_cut_at(&text, "\033["); plain.len > 0;)
			buf_add(out, span_cut(&plain, '\r'));
		while (span_only(span_slice(text, 0, 1), "0123456789;"))
			text = span_from(text, 1);
		span_skip(&text, "m");
	}
}

/* The innermost of the program's own frames; or else the innermost. */
static const struct frame *place_of(const struct frames *frames)
{
	VEC_EACH(frame, frames)
		if (!frame->standard)
			return frame;
	return frames->items;
}

bool printed_death_parse(struct span text, enum language language, struct arena *arena,
			 struct exception *out)
{
	SCOPED(buf) plain = { 0 };
	struct printed printed = { arena, language };

	add_without_colours(&plain, text);
	if (!formats[language] || !formats[language](buf_span(&plain), &printed) ||
	    printed.after.len > AFTER_MAX)
		return false;
	const struct span message = span_trim(span_slice(printed.message, 0, MESSAGE_MAX));
	const struct frame place =
		printed.frames.len > 0 ? *place_of(&printed.frames) : (struct frame){ 0 };
	*out = (struct exception){ .language = language,
				   .type = arena_text(arena, printed.type),
				   .function = place.function,
				   .file = place.file,
				   .line = place.line,
				   .column = number_if(printed.column > 0, printed.column),
				   .from_stderr = true,
				   .frames = printed.frames,
				   .has_message = message.len > 0,
				   .message = arena_text(arena, message) };
	return true;
}
