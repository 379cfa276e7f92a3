#include "analysis/stack/frame_text.h"

#include "base/sys/io.h"

struct phrase address_phrase(struct address address, const char *fallback)
{
	return address.is_known ? phrase_format("0x%lx", address.value)
				: phrase_format("%s", fallback);
}

static void add_module_offset(struct buf *out, const struct frame *frame)
{
	buf_printf(out, "%s+%s", path_name(frame->module), address_phrase(frame->offset, "?").text);
}

void frame_text(struct buf *out, const struct frame *frame, enum frame_detail detail)
{
	if (frame->function)
		buf_add_text(out, frame->function);
	else if (frame->language != LANGUAGE_NATIVE)
		buf_add_text(out, "(a function whose name could not be read)");
	else if (frame->module)
		add_module_offset(out, frame);
	else
		buf_add_text(out, address_phrase(frame->pc, "(an address outside any code)").text);
	if (detail != FRAME_NAME && frame->file) {
		buf_printf(out, " (%s",
			   detail == FRAME_FULL ? frame->file : path_name(frame->file));
		if (frame->line.is_known)
			buf_printf(out, ":%lu", frame->line.value);
		buf_add_byte(out, ')');
	}
	if (detail == FRAME_FULL && frame->function && frame->module && !frame->inlined &&
	    frame->language == LANGUAGE_NATIVE) {
		buf_add_text(out, " in ");
		add_module_offset(out, frame);
	}
}

const char *language_title(enum language language)
{
	static const char *const titles[LANGUAGE_COUNT] = {
		[LANGUAGE_NATIVE] = "native",
		[LANGUAGE_PYTHON] = "Python",
		[LANGUAGE_GO] = "Go",
		[LANGUAGE_JAVA] = "Java",
		[LANGUAGE_JAVASCRIPT] = "JavaScript",
		[LANGUAGE_CXX] = "C++",
		[LANGUAGE_RUST] = "Rust",
	};

	return titles[language];
}

void thread_text(struct buf *out, uint64_t tid, const char *name)
{
	buf_printf(out, "%lu", tid);
	if (name)
		buf_printf(out, " \"%s\"", name);
}
