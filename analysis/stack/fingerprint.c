/*
 * Stores count crashes by these hashes, so a change to the hashed text needs a new prefix. That
 * text has the process's bytes in the escaped form of text.h.
 */
#include "analysis/stack/fingerprint.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "analysis/stack/frame_text.h"
#include "analysis/stack/own_frames.h"
#include "analysis/stack/source_name.h"
#include "base/data/text.h"
#include "base/sys/io.h"
#include "bundle/hash.h"

/* How many of the program's frames count. Each further one splits a bug that has several callers.
 */
enum {
	FRAMES_OF_FAULT = 2,
	FRAMES_OF_ABORT = 3,	/* the first is often a helper that many checks share */
	FRAMES_OF_UNNAMED = 16, /* a stripped program's way to abort may be its runtime's */
	FRAMES_OF_SITE = 32,
};

enum {
	RECURSION_DEPTH_MAX = 40, /* how far down the stack a recursion may begin */
	RUNAWAY_TIMES = 100,	  /* a shorter recursion is taken to be intended */
};

static void add_line(struct buf *out, const char *text)
{
	text_encode(out, span_of(text));
	buf_add_byte(out, '\n');
}

static void add_frame(struct buf *out, const struct frame *frame)
{
	SCOPED(buf) name = { 0 };

	/* A runtime's frame is the same whichever module or tier of a compiler runs it. */
	if (frame->language != LANGUAGE_NATIVE)
		text_encode(out, span_of(path_name(text_or(frame->file, "?"))));
	else
		text_encode(out, frame_module_stem(frame));
	if (frame->function || frame->language != LANGUAGE_NATIVE)
		source_name_add(&name, span_of(frame->function));
	else if (frame->code_hash != 0)
		buf_printf(&name, "#%" PRIx64, frame->code_hash);
	else
		buf_add_text(&name, address_phrase(frame->offset, "").text);
	buf_add_byte(out, '!');
	add_line(out, buf_text(&name));
}

/* The frames of one turn of a runaway recursion through the program's own code; or none. */
static struct frames find_runaway(const struct frames *frames, size_t first)
{
	for (size_t i = first; i < MIN(first + RECURSION_DEPTH_MAX, frames->len); i++) {
		const struct recursion *r = &frames->items[i].recursion;
		size_t end = i;
		if (number_or(r->times, 0) < RUNAWAY_TIMES)
			continue;
		for (uint64_t calls = 0; end < frames->len && calls < number_or(r->frames, 0);
		     end++)
			calls += !frames->items[end].inlined;
		const struct frames cycle = { frames->items + i, end - i };
		if (frames_have_own(&cycle))
			return cycle;
	}
	return (struct frames){ 0 };
}

/* As a set, since a stack can overflow at any point of the cycle, and a compiler can unroll it. */
static void add_cycle(struct buf *out, const struct frames *cycle)
{
	SCOPED(strings) lines = { 0 };

	for (size_t i = 0; i < cycle->len; i++) {
		SCOPED(buf) line = { 0 };
		add_frame(&line, &cycle->items[i]);
		if (frame_is_own(cycle, i) && !strings_have(&lines, buf_text(&line)))
			ignore_result(strings_add(&lines, buf_span(&line), ERR_IGNORED));
	}
	strings_sort(&lines);
	VEC_EACH(line, &lines)
		buf_add_text(out, *line);
}

static size_t depth_for(const struct evidence *ev, const struct frame *first)
{
	const uint64_t signal = signal_first_fault(&ev->signal)->number.value;

	if (signal != SIGABRT && signal != SIGILL && signal != SIGTRAP)
		return FRAMES_OF_FAULT;
	return first->function ? FRAMES_OF_ABORT : FRAMES_OF_UNNAMED;
}

/* A function that follows itself counts once, since a compiler may split it in two. */
static void add_callers(struct buf *out, const struct frames *frames, size_t first, size_t depth)
{
	SCOPED(buf) previous = { 0 };

	for (size_t i = first; i < frames->len && depth > 0; i++) {
		SCOPED(buf) line = { 0 };
		/* An interpreter's own frames lie between those of the program. */
		if (!frame_is_own(frames, i) && !frames_have_language(frames))
			break;
		if (!frame_is_own(frames, i))
			continue;
		add_frame(&line, &frames->items[i]);
		if (span_equal(buf_span(&line), buf_span(&previous)))
			continue;
		buf_add(out, buf_span(&line));
		buf_release(&previous);
		previous = TAKE(line);
		depth = text_equal(frames->items[i].function, "main") ? 0 : depth - 1;
	}
}

/* The innermost frame of the program's own that has a part in the crash; or the stack's length. */
static size_t first_own(const struct evidence *ev, const struct frames *frames)
{
	size_t first = frames_first_of_crash(frames, ev);

	while (first < frames->len && !frame_is_own(frames, first))
		first++;
	return first;
}

/* Rust inlines so much that a panic's file may say more than its function. Its folder varies. */
static void add_exception(struct buf *out, const struct exception *x)
{
	if (x->type)
		add_line(out, x->type);
	if (x->language == LANGUAGE_RUST && x->file)
		add_line(out, path_name(x->file));
}

struct fingerprint fingerprint_of(const struct evidence *ev, const struct frames *frames)
{
	const struct module_info *program = evidence_main_module(ev);
	const size_t first = first_own(ev, frames);
	const struct frames cycle =
		find_runaway(frames, MIN(first, frames_first_of_crash(frames, ev)));
	SCOPED(buf) text = { 0 };
	struct fingerprint print;

	add_line(&text, text_or(signal_first_fault(&ev->signal)->name, "exit"));
	add_exception(&text, &ev->exception);
	const size_t signal_len = text.len;
	/* A runaway recursion is known by its cycle alone, since the frames above that are chance.
	 */
	add_cycle(&text, &cycle);
	if (text.len == signal_len && first < frames->len)
		add_callers(&text, frames, first, depth_for(ev, &frames->items[first]));
	if (text.len == signal_len)
		text_encode(&text,
			    span_of(path_name(text_or(program ? program->path : ev->process.exe,
						      text_or(ev->process.comm, "")))));
	snprintf(print.text, sizeof print.text, "2:%.16s", hash_of(buf_span(&text)).hex);
	return print;
}

/* One user's or service's crash loop must not make another's crash count as a repeat. */
static void add_owner(struct buf *site, const struct evidence *ev)
{
	const struct module_info *program = evidence_main_module(ev);

	add_line(site, ev->process.exe);
	add_line(site, ev->capture.rule);
	buf_printf(site, "%" PRIu64 "\n", number_or(ev->process.uid, 0));
	add_line(site, program ? program->build_id : NULL);
}

/* A frame without a name may be of a runtime that is linked in, unless the stack goes on past all
 * such. */
static bool shows_own_code(const struct evidence *ev, const struct frames *frames, size_t first)
{
	return first < frames->len && !text_equal(frames->items[first].function, "_start") &&
	       (frames->items[first].function || ev->threads.items[0].stack_complete.value ||
		frames->len - first >= FRAMES_OF_SITE);
}

struct fingerprint crash_site_of(const struct evidence *ev)
{
	const struct frames *frames = crash_frames(ev);
	const size_t first = first_own(ev, frames);
	const struct frames cycle = find_runaway(frames, first);
	SCOPED(buf) text = { 0 };
	struct fingerprint site = { "" };

	if (!evidence_has_signal(ev) || (cycle.len == 0 && !shows_own_code(ev, frames, first)))
		return site;
	add_line(&text, signal_first_fault(&ev->signal)->name);
	/* A compiler lets several throws or panics share one call. */
	add_exception(&text, &ev->exception);
	if (ev->exception.column.is_known)
		buf_printf(&text, "%" PRIu64 ":%" PRIu64 "\n", ev->exception.line.value,
			   ev->exception.column.value);
	add_cycle(&text, &cycle);
	for (size_t i = first; cycle.len == 0 && i < MIN(first + FRAMES_OF_SITE, frames->len);
	     i++) {
		add_frame(&text, &frames->items[i]);
		add_line(&text, frames->items[i].language == LANGUAGE_NATIVE
					? address_phrase(frames->items[i].offset, "").text
					: phrase_format("%lu", frames->items[i].line.value).text);
	}
	add_owner(&text, ev);
	snprintf(site.text, sizeof site.text, "%.16s", hash_of(buf_span(&text)).hex);
	return site;
}
