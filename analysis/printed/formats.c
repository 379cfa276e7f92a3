#include "analysis/printed/formats.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"

enum { NAME_MAX_LEN = 256, FRAMES_MAX = 256 };

static bool is_name(struct span text)
{
	return text.len <= NAME_MAX_LEN && span_only(text, LETTERS DIGITS "_.$<>") &&
	       !span_only(span_slice(text, 0, 1), DIGITS);
}

/* The text from the last line that begins so; empty if there is none. */
static struct span from_last_line(struct span text, const char *start)
{
	struct span found = { 0 };

	for (; text.len > 0; span_cut(&text, '\n'))
		found = span_starts(text, start) ? text : found;
	return found;
}

/* What precedes `rest`, which is the end of `text`. */
static struct span before(struct span text, struct span rest)
{
	return span_slice(text, 0, text.len - rest.len);
}

/* Takes whole lines, up to the first that begins so. */
static struct span cut_until_line(struct span *rest, const char *start)
{
	const struct span all = *rest;

	while (rest->len > 0 && !span_starts(*rest, start))
		span_cut(rest, '\n');
	return before(all, *rest);
}

/* Takes a final ":NUMBER"; 0 if there is none. */
static uint64_t chop_number(struct span *text)
{
	struct span rest = *text;
	uint64_t number = 0;

	if (!span_to_u64(span_cut_last(&rest, ':'), 10, &number) || rest.len == 0)
		return 0;
	*text = rest;
	return number;
}

/* `place` is FILE, FILE:LINE or FILE:LINE:COLUMN. Returns the column, or 0. */
static uint64_t add_frame(struct printed *p, struct span function, struct span place,
			  bool is_standard)
{
	const uint64_t last = chop_number(&place), other = chop_number(&place);
	const uint64_t line = other > 0 ? other : last;

	if (p->frames.len < FRAMES_MAX)
		LIST_PUSH(p->arena, &p->frames,
			  (struct frame){
				  .language = p->language,
				  .function = arena_text(p->arena,
							 span_slice(function, 0, NAME_MAX_LEN)),
				  .file = line > 0 ? arena_text(p->arena,
								span_slice(place, 0, PATH_MAX))
						   : NULL,
				  .line = number_if(line > 0, line),
				  .standard = is_standard });
	return other > 0 ? last : 0;
}

/* Of "Type: message", where the message may have many lines. */
static bool take_heading(struct printed *p, struct span heading)
{
	struct span first = heading;

	first = span_cut(&first, '\n');
	p->type = span_cut(&first, ':');
	p->message = span_from(heading, p->type.len + 1);
	return is_name(p->type);
}

/* Of:   File "shop.py", line 7, in total */
static void add_python_frame(struct printed *p, struct span line)
{
	SCOPED(buf) place = { 0 };

	if (!span_skip(&line, "  File \""))
		return;
	const struct span file = span_cut_at(&line, "\", line ");
	const struct span number = span_cut_at(&line, ", in ");
	buf_printf(&place, "%.*s:%.*s", SPAN_ARG(file), SPAN_ARG(number));
	add_frame(p, is_name(line) ? line : (struct span){ 0 }, buf_span(&place),
		  span_starts(file, "<frozen ") ||
			  (span_has(file, "/lib/python") && !span_has(file, "-packages/")));
	/* Of a deep recursion, the innermost frames are kept. */
	if (p->frames.len == FRAMES_MAX) {
		memmove(p->frames.items + 1, p->frames.items + 2,
			(FRAMES_MAX - 2) * sizeof *p->frames.items);
		p->frames.len--;
	}
}

static void reverse(struct frames *frames)
{
	for (size_t n = 0; n < frames->len / 2; n++) {
		const struct frame outer = frames->items[n];
		frames->items[n] = frames->items[frames->len - 1 - n];
		frames->items[frames->len - 1 - n] = outer;
	}
}

/* A traceback begins at the frame that has caught the exception, unless none has. */
static bool parse_traceback(struct span text, struct printed *p)
{
	span_cut(&text, '\n');
	while (span_starts(text, " "))
		add_python_frame(p, span_cut(&text, '\n'));
	const char *outermost = p->frames.len > 0 ? p->frames.items[0].function : NULL;
	struct span heading = text;
	reverse(&p->frames);
	p->after = text;
	heading = span_cut_at(&heading, "\nException ignored ");
	return take_heading(p, heading) &&
	       (text_equal(outermost, "<module>") || text_equal(outermost, "_run_module_as_main") ||
		text_equal(outermost, "_bootstrap"));
}

/* Finalizers and threads may print tracebacks of their own after the one that ends the process. */
bool printed_by_python(struct span text, struct printed *out)
{
	enum { TRIES_MAX = 8 };

	for (unsigned n = 0; n < TRIES_MAX; n++) {
		const struct span last = from_last_line(text, "Traceback (most recent call last):");
		out->frames.len = 0;
		if (last.len > 0 && parse_traceback(last, out))
			return true;
		text = before(text, last);
	}
	return false;
}

/* Go exits with its goroutines in place, so the frames come from memory. */
bool printed_by_go(struct span text, struct printed *out)
{
	static const char *const starts[] = { "panic: ",  "fatal error: ", "SIGSEGV: ", "SIGBUS: ",
					      "SIGFPE: ", "SIGILL: ",	   "SIGABRT: " };
	struct span report = { 0 };

	ARRAY_EACH(start, starts)
		report = report.len > 0 ? report : from_last_line(text, *start);
	const struct span type = span_cut(&report, ':');
	out->type = span_is(type, "panic") ? (struct span){ 0 } : span_of("fatal error");
	out->message = span_cut_at(&report, "\n\n");
	/* The stacks of many goroutines can push the heading out of the text that is kept. */
	return type.len > 0 || (span_has(text, "\ngoroutine ") && span_has(text, "\ncreated by "));
}

/* Of "java.base/java.util.List.of(List.java:12)". */
static void add_java_frame(struct printed *p, struct span line)
{
	struct span qualified = span_cut(&line, '(');
	const struct span function = span_cut_last(&qualified, '/');

	if (is_name(function))
		add_frame(p, function, span_cut(&line, ')'),
			  span_starts(function, "java.") || span_starts(function, "jdk.") ||
				  span_starts(function, "sun.") ||
				  span_starts(function, "com.sun."));
}

/* The last cause is the one to look at first. */
bool printed_by_java(struct span text, struct printed *out)
{
	struct span report = from_last_line(text, "Terminating due to java.lang.OutOfMemoryError");

	if (span_skip(&report, "Terminating due to "))
		return take_heading(out, span_cut(&report, '\n'));
	report = from_last_line(text, "Exception in thread \"main\" ");
	report = report.len > 0 ? report : from_last_line(text, "Exception in thread \"");
	span_cut_at(&report, "\" ");
	do {
		if (!take_heading(out, cut_until_line(&report, "\t")))
			return false;
		bool is_own = true; /* those of a suppressed exception follow */
		for (out->frames.len = 0; span_starts(report, "\t");) {
			struct span line = span_cut(&report, '\n');
			is_own = is_own && span_skip(&line, "\tat ");
			if (is_own)
				add_java_frame(out, line);
		}
	} while (span_skip(&report, "Caused by: "));
	out->after = report;
	return true;
}

/* Of "async Cart.total (/srv/shop.js:7:12)", or of the place alone. */
static void add_node_frame(struct printed *p, struct span line)
{
	struct span function = { 0 };

	span_chop(&line, " {");
	span_skip(&line, "async ");
	if (span_chop(&line, ")"))
		function = span_cut_at(&line, " (");
	span_skip(&function, "new ");
	span_skip(&line, "file://");
	function = span_word(&function);
	add_frame(p, is_name(function) ? function : span_of("<anonymous>"), line,
		  span_starts(line, "node:") || !span_has(line, ":"));
}

/* node quotes the place and its line, marks the column, prints the value, and ends with its
 * version. */
bool printed_by_node(struct span text, struct printed *out)
{
	struct span place = { 0 }, report = { 0 }, previous[2] = { 0 };

	out->after = from_last_line(text, "Node.js v");
	for (struct span rest = before(text, out->after); rest.len > 0;) {
		const struct span line = span_cut(&rest, '\n');
		if (span_only(span_trim(line), "^")) {
			place = previous[1];
			report = rest;
		}
		previous[1] = previous[0];
		previous[0] = line;
	}
	struct span heading = span_trim(cut_until_line(&report, "    at "));
	while (span_skip(&report, "    at "))
		add_node_frame(out, span_cut(&report, '\n'));
	if (out->frames.len == 0 && place.len > 0)
		add_node_frame(out, place);
	span_skip(&heading, "[");
	struct span type = heading;
	type = span_cut(&type, ':');
	type = span_word(&type); /* an error's code may follow */
	/* Any value can be thrown, and only an error is printed with its type. */
	const bool is_error =
		is_name(type) && (span_ends(type, "Error") || span_ends(type, "Exception"));
	out->type = is_error ? type : (struct span){ 0 };
	if (is_error)
		span_cut(&heading, ':');
	out->message = heading;
	return out->after.len > 0;
}

/* Up to 1.72 the message comes before the place, in quotes. */
static bool parse_panic(struct span report, struct printed *p)
{
	struct span first = report, place = { 0 };

	if (!span_has(span_cut(&first, '\n'), " panicked at "))
		return false;
	span_cut_at(&report, " panicked at ");
	struct span body = span_cut_at(&report, "\nnote: ");
	body = span_cut_at(&body, "\nstack backtrace:");
	if (span_skip(&body, "'")) {
		const struct span quoted = body;
		while (span_has(body, "', "))
			span_cut_at(&body, "', ");
		p->message = before(quoted, body);
		span_chop(&p->message, "', ");
		place = span_cut(&body, '\n');
	} else {
		place = span_cut(&body, '\n');
		span_chop(&place, ":");
		p->message = body;
	}
	p->frames.len = 0;
	p->column = add_frame(p, (struct span){ 0 }, place, span_starts(place, "/rustc/"));
	return p->column > 0;
}

/* A thread that joins one that has panicked, or takes its lock, only passes the panic on. */
bool printed_by_rust(struct span text, struct printed *out)
{
	const struct span last = from_last_line(text, "thread '");

	if (!parse_panic(last, out))
		return false;
	const bool is_passed_on =
		span_has(out->message, "Any { .. }") || span_has(out->message, "PoisonError");
	return (is_passed_on && parse_panic(from_last_line(before(text, last), "thread '"), out)) ||
	       parse_panic(last, out);
}

/* Of "#1 0x4f2 in total /srv/shop.c:7:3", where the address, or the place, may be missing. */
static void add_sanitizer_frame(struct printed *p, struct span line)
{
	span_cut(&line, ' ');
	if (span_starts(line, "0x"))
		span_cut(&line, ' ');
	span_skip(&line, "in ");
	line = span_trim(span_cut_at(&line, " (BuildId: "));
	struct span place = span_cut_last(&line, ' ');
	const bool is_in_library = span_has(place, "san.so") || span_has(place, "/libc.so");
	if (span_starts(place, "(") && span_only(span_slice(line, line.len - 1, 1), DIGITS) &&
	    span_has(line, ":"))
		place = span_cut_last(&line, ' ');
	add_frame(p, span_trim(line), place,
		  is_in_library || span_has(place, "libsanitizer/") ||
			  span_has(place, "compiler-rt/") || span_starts(line, "__") ||
			  span_starts(line, "_start"));
}

/* The words that a sanitizer has for the error, without the addresses and sizes that follow. */
static struct span sanitizer_type(struct span line)
{
	struct span type = span_cut_at(&line, " on ");

	type = span_cut_at(&type, " (");
	type = span_cut_at(&type, ": 0x");
	return type.len <= NAME_MAX_LEN && span_only(type, LETTERS ":- ") ? type
									  : (struct span){ 0 };
}

/* gcc's UBSan prints a single line: "shop.c:7:3: runtime error: ...". */
static bool printed_by_ubsan(struct span text, struct printed *out)
{
	struct span report = { 0 };

	while (text.len > 0) {
		const struct span line = span_cut(&text, '\n');
		if (span_has(line, ": runtime error: ")) {
			report = line;
			out->after = text;
		}
	}
	out->column = add_frame(out, (struct span){ 0 }, span_cut_at(&report, ": runtime error: "),
				false);
	out->type = span_of("UndefinedBehaviorSanitizer: undefined-behavior");
	out->message = report;
	return out->column > 0;
}

bool printed_by_sanitizer(struct span text, struct printed *out)
{
	struct span report = { 0 };

	for (struct span rest = text; rest.len > 0;) {
		struct span line = span_cut(&rest, '\n');
		if (!span_has(line, "Sanitizer: ") ||
		    !(span_has(line, "ERROR: ") || span_has(line, "WARNING: ")))
			continue;
		span_cut_at(&line, ": ");
		out->message = line;
		report = rest;
	}
	if (report.len == 0)
		return printed_by_ubsan(text, out);
	out->type = sanitizer_type(out->message);
	cut_until_line(&report, "    #");
	while (span_skip(&report, "    #"))
		add_sanitizer_frame(out, span_cut(&report, '\n'));
	return true;
}
