/*
 * Stores count crashes by these hashes, so the hashed text must never change under the prefix "1:".
 * That text has the process's bytes in the escaped form of text.h.
 */
#include "analysis/stack/fingerprint.h"

#include <inttypes.h>
#include <stdio.h>

#include "analysis/stack/frame_text.h"
#include "analysis/stack/own_frames.h"
#include "base/data/text.h"
#include "base/sys/io.h"
#include "bundle/hash.h"

enum {
	TOP_FRAMES = 5,
	RECURSION_DEPTH_MAX = 4 * TOP_FRAMES, /* how far down the stack a recursion may begin */
	RUNAWAY_TIMES = 100,		      /* a shorter recursion is taken to be intended */
};

static void add_line(struct buf *out, const char *text)
{
	text_encode(out, span_of(text));
	buf_add_byte(out, '\n');
}

/* Drops the compiler's own suffixes, such as ".cold" and ".isra.0". */
static struct span source_name(struct span function)
{
	const bool has_suffix = span_has(function, ".cold") ||
				span_only(span_from(function, function.len - 1), "0123456789");

	return has_suffix ? span_cut(&function, '.') : function;
}

static void add_frame(struct buf *out, const struct frame *frame)
{
	const struct span function = source_name(span_of(frame->function));

	/* The runtime's offsets and function variants differ from host to host. */
	if (frame_is_runtime(frame))
		return;
	text_encode(out, frame_module_stem(frame));
	buf_add_byte(out, '!');
	text_encode(out, function);
	add_line(out, function.len > 0 ? "" : address_phrase(frame->offset, "").text);
}

/* The frames are sorted, since a stack can overflow at any point of the cycle. */
static void add_cycle(struct buf *out, const struct frames *frames, size_t first)
{
	const uint64_t count = number_or(frames->items[first].recursion.frames, 0);
	SCOPED(strings) lines = { 0 };

	for (size_t i = first; i < frames->len && i - first < count; i++) {
		SCOPED(buf) line = { 0 };
		add_frame(&line, &frames->items[i]);
		ignore_result(strings_add(&lines, buf_span(&line), ERR_IGNORED));
	}
	strings_sort(&lines);
	VEC_EACH(line, &lines)
		buf_add_text(out, *line);
}

/*
 * Adds the frames that identify the bug to `bug`, and their exact offsets to `site`. A runaway
 * recursion is identified by its cycle alone, since the frames above that are chance.
 */
static void add_stack(struct buf *bug, struct buf *site, const struct evidence *ev)
{
	const struct frames *frames = crash_frames(ev);
	const size_t first = crash_first_own(ev);

	for (size_t i = first; i < MIN(first + RECURSION_DEPTH_MAX, frames->len); i++)
		if (number_or(frames->items[i].recursion.times, 0) >= RUNAWAY_TIMES) {
			add_cycle(bug, frames, i);
			return;
		}
	for (size_t i = first; i < MIN(first + TOP_FRAMES, frames->len); i++) {
		if (frames->items[i].module)
			add_frame(bug, &frames->items[i]);
		add_line(site, address_phrase(frames->items[i].offset, "").text);
	}
}

/* One user's or service's crash loop must not make another's crash count as a repeat. */
static void add_owner(struct buf *site, const struct evidence *ev)
{
	add_line(site, ev->process.exe);
	add_line(site, ev->capture.rule);
	buf_printf(site, "%" PRIu64 "\n", number_or(ev->process.uid, 0));
	VEC_EACH(module, &ev->modules)
		if (module->main)
			text_encode(site, span_of(module->build_id));
}

struct fingerprint fingerprint_of(const struct evidence *ev)
{
	const char *program = text_or(ev->process.exe, text_or(ev->process.comm, ""));
	SCOPED(buf) bug = { 0 };
	SCOPED(buf) site = { 0 };
	struct fingerprint print;

	add_line(&bug, signal_first_fault(&ev->signal)->name);
	const size_t signal_len = bug.len;
	add_stack(&bug, &site, ev);
	if (bug.len == signal_len)
		text_encode(&bug, span_of(path_name(program)));
	buf_add(&site, buf_span(&bug));
	add_owner(&site, ev);

	snprintf(print.text, sizeof print.text, "1:%.16s", hash_of(buf_span(&bug)).hex);
	snprintf(print.site, sizeof print.site, "%.16s", hash_of(buf_span(&site)).hex);
	return print;
}
