/* A process that has ended itself: by an abort, an exception, a panic or an exit. */
#include "analysis/findings/add.h"
#include "analysis/findings/crash.h"
#include "analysis/stack/activity.h"
#include "analysis/stack/frame_text.h"

static bool has_frame_with_prefix(const struct frames *frames, const char *prefix)
{
	VEC_EACH(frame, frames)
		if (span_starts(span_of(frame->function), prefix))
			return true;
	return false;
}

static bool is_throwing(const struct frames *frames)
{
	static const char *const throwers[] = {
		"__cxa_throw", "__cxa_rethrow", "std::rethrow_exception",
		"_Unwind_",    "__cxa_call_",	"__clang_call_terminate"
	};

	ARRAY_EACH(name, throwers)
		if (has_frame_with_prefix(frames, *name))
			return true;
	return false;
}

/* Go turns a fault into a panic. It calls panicmem only for a fault in the first page. */
static bool is_nil_panic(const struct frames *frames)
{
	VEC_EACH(frame, frames)
		if (text_equal(frame->function, "runtime.panicmem"))
			return true;
	return false;
}

static void add_abort(struct evidence *ev, const struct crash *c)
{
	const char *message = ev->signal.abort_message;
	struct figures figures = c->figures;

	figures.abort_message = message;
	if (has_frame_with_prefix(c->frames, "__cxa_pure_virtual"))
		message = "a pure virtual function was called";
	else if (!message && has_frame_with_prefix(c->frames, "std::terminate"))
		message = "std::terminate was called";
	finding_add(
		ev, FINDING_ABORT, &figures,
		message ? "the message names the check that failed; see the frames beneath abort"
			: "see what it last wrote to standard error, and the frames beneath abort",
		"it aborted itself%s%s%s%s", *c->place ? " in " : "", c->place, message ? ": " : "",
		text_or(message, ""));
}

static const char *how_to_read_message(const struct exception *x)
{
	return x->has_message ? "'inquest show' gives a full reader its message"
			      : "its message went to standard error, which 'inquest logs' prints";
}

static void add_uncaught_exception(struct evidence *ev, const struct crash *c)
{
	const struct exception *x = &ev->exception;

	finding_add(ev, FINDING_UNCAUGHT_EXCEPTION, &c->figures, how_to_read_message(x),
		    "a %s exception%s%s%s%s was not caught",
		    x->language == LANGUAGE_NATIVE && ev->runtime.language != LANGUAGE_NATIVE &&
				    !is_throwing(c->frames)
			    ? language_title(ev->runtime.language)
			    : language_title(x->language == LANGUAGE_NATIVE ? LANGUAGE_CXX
									    : x->language),
		    x->type ? " of type " : "", text_or(x->type, ""), *c->place ? " from " : "",
		    c->place);
}

static void add_panic(struct evidence *ev, const struct crash *c)
{
	const struct exception *x = &ev->exception;
	const bool is_fatal_error = text_equal(x->type, "fatal error");
	SCOPED(buf) text = { 0 };

	buf_add_text(&text, is_fatal_error ? "Go's runtime met a fatal error" : "it panicked");
	if (*c->place)
		buf_printf(&text, " in %s", c->place);
	if (x->language == LANGUAGE_RUST && x->file)
		buf_printf(&text, "%s at %s:%lu:%lu", x->heuristic ? ", probably" : "", x->file,
			   x->line.value, x->column.value);
	if (x->type && !is_fatal_error)
		buf_printf(&text, ", with %s", x->type);
	finding_add(ev, evidence_has_signal(ev) ? FINDING_ABORT : FINDING_PANIC, &c->figures,
		    how_to_read_message(x), "%s%s", buf_text(&text),
		    evidence_has_signal(ev) ? ", and aborted" : "");
}

/* Each runtime has a function in which it gives up for want of memory. */
static bool find_lack_of_memory(struct evidence *ev, const struct crash *c)
{
	static const struct {
		const char *function, *what;
	} reporters[] = {
		{ "report_java_out_of_memory",
		  "the JVM is out of memory: an allocation in the Java heap failed" },
		{ "FatalProcessOutOfMemory", "V8 is out of memory: the JavaScript heap is full" },
		{ "handle_alloc_error", "it is out of memory: an allocation failed" },
	};
	const char *what = span_ends(span_of(ev->exception.type), ".OutOfMemoryError")
				   ? "the JVM is out of memory: it threw OutOfMemoryError"
				   : NULL;

	ARRAY_EACH(reporter, reporters)
		what = stack_has_function(c->frames, reporter->function) ? reporter->what : what;
	if (what)
		finding_add(ev, FINDING_OUT_OF_MEMORY, &c->figures,
			    "'inquest heap' says what fills it; the last allocation need not be "
			    "the one to blame",
			    "%s%s%s", what, *c->place ? ", in " : "", c->place);
	return what != NULL;
}

void explain_own_end(struct evidence *ev, const struct crash *c)
{
	const struct exception *x = &ev->exception;

	if (find_lack_of_memory(ev, c))
		return;
	if (is_nil_panic(c->frames))
		finding_add(ev, FINDING_NULL_DEREFERENCE, &c->figures, how_to_read_message(x),
			    "%s used a nil pointer, and Go's runtime %s", crash_subject(c),
			    evidence_has_signal(ev) ? "aborted" : "panicked");
	else if (x->language == LANGUAGE_GO || x->language == LANGUAGE_RUST)
		add_panic(ev, c);
	else if (x->language == LANGUAGE_NATIVE && x->from_stderr)
		finding_add(ev, FINDING_SANITIZER_REPORT, &c->figures,
			    "'inquest logs' prints the whole report", "%s%s%s",
			    text_or(x->type, "a sanitizer has found an error"),
			    *c->place ? " in " : "", c->place);
	else if (x->language != LANGUAGE_NATIVE || is_throwing(c->frames) ||
		 stack_has_function(c->frames, "Isolate::CreateMessageOrAbort"))
		add_uncaught_exception(ev, c);
	else if (evidence_has_signal(ev))
		add_abort(ev, c);
	else
		finding_add(ev, FINDING_FAILED_EXIT, &c->figures,
			    "'inquest logs' prints what it last wrote",
			    "it exited with status %lu%s%s, and gave no cause that we know",
			    ev->exit.status.value, *c->place ? " from " : "", c->place);
}
