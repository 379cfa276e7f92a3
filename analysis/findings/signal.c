/* Why the process died. */
#include <signal.h>

#include "analysis/findings/add.h"
#include "analysis/findings/finders.h"
#include "analysis/stack/frame_text.h"
#include "analysis/stack/own_frames.h"

struct crash {
	const struct fault *fault; /* the first signal, if its handler raised another */
	const struct frames *frames;
	const char *place;	/* the program's innermost frame as text; empty if there is none */
	struct figures figures; /* those that every finding about a fault has */
};

static bool is_signal(const struct fault *fault, unsigned number)
{
	return number_equal(fault->number, number_of(number));
}

/* The subject of a sentence about the crash. */
static const char *subject_of(const struct crash *c)
{
	return *c->place ? c->place : "it";
}

static struct phrase fault_address_phrase(const struct fault *fault)
{
	return address_phrase(fault->address, "an address far from every mapping");
}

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

static bool is_outside_code(const struct frame *frame)
{
	return frame && (frame->outside_code || (frame->pc.is_known && frame->pc.value == 0));
}

/* The index of the frame that faulted: the innermost, unless a signal handler ran on top of it. */
static size_t faulting_frame(const struct evidence *ev, const struct crash *c)
{
	size_t faulting = 0;

	for (size_t i = 0; c->fault == &ev->signal.original && i < c->frames->len; i++)
		if (c->frames->items[i].interrupted)
			faulting = i;
	return faulting;
}

static void add_stack_overflow(struct evidence *ev, const struct crash *c)
{
	struct figures figures = c->figures;
	const char *recursing = NULL;

	figures.stack_limit_bytes = ev->process.limits.of[LIMIT_STACK].soft;
	VEC_EACH(frame, c->frames)
		if (number_or(frame->recursion.times, 0) > figures.recursion.times.value) {
			figures.recursion = frame->recursion;
			recursing = text_or(frame->function, "a function");
		}
	if (recursing)
		finding_add(ev, FINDING_STACK_OVERFLOW, &figures,
			    "in 'inquest debug', look at the arguments of the repeating frames for "
			    "a missing base case or a cycle",
			    "the stack ran out, with %s recursing at least %lu times", recursing,
			    figures.recursion.times.value);
	else
		finding_add(ev, FINDING_STACK_OVERFLOW, &figures,
			    "in 'inquest debug', look for a large local array or alloca in the top "
			    "frames",
			    "the stack ran out in %s", c->place);
}

static void add_bad_jump(struct evidence *ev, const struct crash *c, bool is_return)
{
	finding_add(ev, FINDING_BAD_JUMP, &c->figures,
		    "in 'inquest debug', check the function pointer that was called, or the "
		    "buffers beneath the return address",
		    "it %s %s, where there is no code%s%s", is_return ? "returned to" : "jumped to",
		    is_return ? "an address" : fault_address_phrase(c->fault).text,
		    *c->place ? ", from " : "", c->place);
}

static void add_null_dereference(struct evidence *ev, const struct crash *c)
{
	finding_add(ev, FINDING_NULL_DEREFERENCE, &c->figures,
		    "in 'inquest debug', print the pointers on that line; the address is the "
		    "offset of the field",
		    "%s used a null pointer (address %s)", subject_of(c),
		    fault_address_phrase(c->fault).text);
}

static void add_bad_access(struct evidence *ev, const struct crash *c)
{
	const struct fault_mapping *mapping = &c->fault->mapping;

	finding_add(ev, FINDING_BAD_ACCESS, &c->figures,
		    is_signal(c->fault, SIGBUS)
			    ? "check whether the mapped file was truncated, or its file system full"
			    : "in 'inquest debug', find which pointer held it; a sanitizer build "
			      "would show where it went bad",
		    "%s could not access %s%s%s", subject_of(c),
		    fault_address_phrase(c->fault).text,
		    mapping->path || mapping->access ? ", in " : "", text_or(mapping->path, ""));
}

static void explain_memory_fault(struct evidence *ev, const struct crash *c)
{
	const size_t faulting = faulting_frame(ev, c);
	/* A return to a non-canonical address faults on the return itself, and names no address. */
	const bool is_bad_return = c->fault->address_kind == ADDRESS_UNKNOWN &&
				   is_outside_code(frame_at(c->frames, faulting + 1));

	if (is_bad_return || c->fault->address_is_pc ||
	    is_outside_code(frame_at(c->frames, faulting)))
		add_bad_jump(ev, c, is_bad_return);
	else if (c->fault->address_kind == ADDRESS_NULL)
		add_null_dereference(ev, c);
	else if (c->fault->address_kind == ADDRESS_STACK_GUARD)
		add_stack_overflow(ev, c);
	else
		add_bad_access(ev, c);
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

static void add_uncaught_exception(struct evidence *ev, const struct crash *c)
{
	const struct exception *x = &ev->exception;

	finding_add(ev, FINDING_UNCAUGHT_EXCEPTION, &c->figures,
		    x->has_message
			    ? "'inquest show' gives a full reader its message"
			    : "its message went to standard error, whose tail is in the memory "
			      "part if that was a file",
		    "a %s exception%s%s%s%s was not caught",
		    x->language == LANGUAGE_CXX || x->language == LANGUAGE_NATIVE
			    ? "C++"
			    : language_title(x->language),
		    x->type ? " of type " : "", text_or(x->type, ""), *c->place ? " from " : "",
		    c->place);
}

static void add_panic(struct evidence *ev, const struct crash *c)
{
	const struct exception *x = &ev->exception;
	SCOPED(buf) text = { 0 };

	if (*c->place)
		buf_printf(&text, " in %s", c->place);
	if (x->heuristic && x->file)
		buf_printf(&text, ", probably at %s:%lu:%lu", x->file, x->line.value,
			   x->column.value);
	if (x->type)
		buf_printf(&text, ", with %s", x->type);
	finding_add(ev, FINDING_ABORT, &c->figures,
		    x->has_message ? "'inquest show' gives a full reader the panic's message"
				   : "the panic's message went to standard error, whose tail is in "
				     "the memory part if that was a file",
		    "it panicked%s, and aborted", buf_text(&text));
}

static void explain_abort(struct evidence *ev, const struct crash *c)
{
	if (is_nil_panic(c->frames))
		finding_add(ev, FINDING_NULL_DEREFERENCE, &c->figures,
			    "the panic's message and address went to standard error, whose tail is "
			    "in the memory part if that was a file",
			    "%s used a nil pointer, and Go's runtime aborted", subject_of(c));
	else if (ev->exception.language == LANGUAGE_GO || ev->exception.language == LANGUAGE_RUST)
		add_panic(ev, c);
	else if (ev->exception.language != LANGUAGE_NATIVE || is_throwing(c->frames))
		add_uncaught_exception(ev, c);
	else
		add_abort(ev, c);
}

static void add_killed_by_signal(struct evidence *ev)
{
	const struct signal_info *signal = &ev->signal;
	const struct figures figures = { .signal = signal->fatal.name,
					 .sender_pid = signal->sender_pid,
					 .sender_uid = signal->sender_uid,
					 .sender_name = signal->sender_name };
	SCOPED(buf) sender = { 0 };

	if (signal->sender_pid.value == 0)
		buf_add_text(&sender, "a process outside its PID namespace");
	else if (signal->sender_name)
		buf_printf(&sender, "%s (pid %lu)", signal->sender_name, signal->sender_pid.value);
	else
		buf_printf(&sender, "pid %lu", signal->sender_pid.value);
	finding_add(ev, FINDING_KILLED_BY_SIGNAL, &figures,
		    "ask why it was sent: a watchdog or a health check does this to a process that "
		    "seems stuck, and the stacks show where",
		    "%s was sent to it by %s, with uid %lu",
		    text_or(signal->fatal.name, "a signal"), buf_text(&sender),
		    number_or(signal->sender_uid, 0));
}

void find_cause_of_death(struct evidence *ev)
{
	const struct signal_info *signal = &ev->signal;
	const struct fault *fault = signal_first_fault(signal);
	const struct frame *own = frame_at(crash_frames(ev), crash_first_own(ev));
	const bool was_sent = fault == &signal->fatal && number_is_finite(signal->sender_pid);
	SCOPED(buf) place = { 0 };

	/* Without its siginfo, a fault cannot be told from a signal that was sent. */
	if (!signal->code.is_known)
		return;
	if (own && (own->module || own->language != LANGUAGE_NATIVE))
		frame_text(&place, own, FRAME_BRIEF);
	const struct crash c = {
		.fault = fault,
		.frames = crash_frames(ev),
		.place = buf_text(&place),
		.figures = { .signal = fault->name, .address = fault->address, .tid = signal->tid },
	};
	if (was_sent && signal->sender_pid.value != process_inner_pid(&ev->process))
		add_killed_by_signal(ev);
	else if (!was_sent && (is_signal(fault, SIGSEGV) || is_signal(fault, SIGBUS)))
		explain_memory_fault(ev, &c);
	else if (is_signal(fault, SIGABRT) || ev->exception.language != LANGUAGE_NATIVE)
		explain_abort(ev, &c);
}
