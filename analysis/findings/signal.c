/* Why the process died. */
#include "analysis/findings/findings.h"

#include "analysis/stack/fingerprint.h"
#include "analysis/stack/frame_text.h"
#include "bundle/evidence.h"

struct death {
	json_t *evidence;
	const json_t *signal;
	const json_t *fault; /* the first signal, if a handler raised another */
	const json_t *frames;
	size_t faulting;   /* the frame that the fault interrupted */
	const char *place; /* the first of the program's own, in words */
};

static json_t *with_fault(json_t *figures, const struct death *d)
{
	json_put_from_as(figures, "signal", d->fault, "name");
	json_put_from(figures, "address", d->fault);
	json_put_from(figures, "tid", d->signal);
	return figures;
}

static bool has_frame(const json_t *frames, const char *function)
{
	JSON_EACH(frame, frames)
		if (span_starts(span_of(json_text(frame, "function")), function))
			return true;
	return false;
}

static bool is_throwing(const json_t *frames)
{
	static const char *const throwers[] = {
		"__cxa_throw", "__cxa_rethrow", "std::rethrow_exception",
		"_Unwind_",    "__cxa_call_",	"__clang_call_terminate"
	};

	ARRAY_EACH(name, throwers)
		if (has_frame(frames, *name))
			return true;
	return false;
}

/* Go turns a fault into a panic, and calls this for one in the first page alone. */
static bool is_nil_panic(const json_t *frames)
{
	JSON_EACH(frame, frames)
		if (json_text_is(frame, "function", "runtime.panicmem"))
			return true;
	return false;
}

static bool is_outside_code(const json_t *frame)
{
	return json_is_true(json_at(frame, "outside_code")) || json_text_is(frame, "pc", "0x0");
}

static void find_overflow(const struct death *d)
{
	const json_t *deepest = NULL;

	JSON_EACH(frame, d->frames)
		if (json_count_or(frame, "recursion/times", 0) >
		    json_count_or(deepest, "recursion/times", 0))
			deepest = frame;
	json_t *figures =
		deepest ? finding_add(d->evidence, "stack-overflow",
				      "in 'inquest debug', look at the arguments of the repeating "
				      "frames for a missing base case or a cycle",
				      "the stack ran out, with %s recursing at least %lu times",
				      json_text_or(deepest, "function", "a function"),
				      json_count_or(deepest, "recursion/times", 0))
			: finding_add(d->evidence, "stack-overflow",
				      "in 'inquest debug', look for a large local array or alloca "
				      "in the top frames",
				      "the stack ran out in %s", d->place);
	json_put_from_as(with_fault(figures, d), "recursion", deepest, "recursion");
	json_put_from_as(figures, "stack_limit_bytes", d->evidence,
			 "process/limits/stack_bytes/soft");
}

static void find_bad_access(const struct death *d)
{
	const bool is_null = json_text_is(d->fault, "address_kind", "null");
	/* A return to an impossible address faults on the return itself, and names no address. */
	const bool is_bad_return = !json_at(d->fault, "address_kind") &&
				   is_outside_code(json_array_get(d->frames, d->faulting + 1));
	const char *address =
		json_text_or(d->fault, "address", "an address far from every mapping");

	if (is_bad_return || json_is_true(json_at(d->fault, "address_is_pc")) ||
	    is_outside_code(json_array_get(d->frames, d->faulting)))
		with_fault(finding_add(d->evidence, "bad-jump",
				       "in 'inquest debug', check the function pointer that was "
				       "called, or the buffers beneath the return address",
				       "it %s %s, where there is no code%s%s",
				       is_bad_return ? "returned to" : "jumped to",
				       is_bad_return ? "an address" : address,
				       *d->place ? ", from " : "", d->place),
			   d);
	else if (is_null)
		with_fault(finding_add(d->evidence, "null-dereference",
				       "in 'inquest debug', print the pointers on that line; the "
				       "address is the offset of the field",
				       "%s used a null pointer (address %s)",
				       *d->place ? d->place : "it", address),
			   d);
	else if (json_text_is(d->fault, "address_kind", "stack-guard"))
		find_overflow(d);
	else
		with_fault(finding_add(d->evidence, "bad-access",
				       json_text_is(d->fault, "name", "SIGBUS")
					       ? "check whether the mapped file was truncated, or "
						 "its file system full"
					       : "in 'inquest debug', find which pointer held it; "
						 "a sanitizer build would show where it went bad",
				       "%s could not access %s%s%s", *d->place ? d->place : "it",
				       address, json_at(d->fault, "mapping") ? ", in " : "",
				       json_text_or(d->fault, "mapping/path", "")),
			   d);
}

static void find_abort(const struct death *d)
{
	const char *message = json_text(d->signal, "abort_message");

	if (has_frame(d->frames, "__cxa_pure_virtual"))
		message = "a pure virtual function was called";
	else if (!message && has_frame(d->frames, "std::terminate"))
		message = "std::terminate was called";
	if (is_throwing(d->frames))
		with_fault(finding_add(d->evidence, "uncaught-exception",
				       "its what() went to standard error, whose tail is in the "
				       "memory part if that was a file",
				       "a C++ exception%s%s was not caught",
				       *d->place ? " from " : "", d->place),
			   d);
	else
		json_put_from(
			with_fault(finding_add(d->evidence, "abort",
					       message ? "the message names the check that failed; "
							 "see the frames beneath abort"
						       : "see what it last wrote to standard "
							 "error, and the frames beneath abort",
					       "it aborted itself%s%s%s%s", *d->place ? " in " : "",
					       d->place, message ? ": " : "",
					       message ? message : ""),
				   d),
			"abort_message", d->signal);
}

static void find_nil_panic(const struct death *d)
{
	with_fault(finding_add(d->evidence, "null-dereference",
			       "the panic's message and address went to standard error, whose tail "
			       "is in the memory part if that was a file",
			       "%s used a nil pointer, and Go's runtime aborted",
			       *d->place ? d->place : "it"),
		   d);
}

static void find_sender(const struct death *d, uint64_t sender)
{
	const char *name = json_text(d->signal, "sender_name");
	SCOPED(buf) who = { 0 };

	if (sender == 0)
		buf_add_text(&who, "a process outside its PID namespace");
	else
		buf_printf(&who, name ? "%s (pid %lu)" : "%spid %lu", name ? name : "", sender);
	json_t *figures = finding_add(d->evidence, "killed-by-signal",
				      "ask why it was sent: a watchdog or a health check does this "
				      "to a process that seems stuck, and the stacks show where",
				      "%s was sent to it by %s, with uid %lu",
				      json_text_or(d->signal, "name", "a signal"), buf_text(&who),
				      json_count_or(d->signal, "sender_uid", 0));
	json_put_from_as(figures, "signal", d->signal, "name");
	json_put_from(figures, "sender_pid", d->signal);
	json_put_from(figures, "sender_uid", d->signal);
	json_put_from(figures, "sender_name", d->signal);
}

void findings_of_signal(json_t *evidence)
{
	const json_t *signal = json_at(evidence, "signal");
	const json_t *original = json_at(signal, "original");
	struct death d = { evidence,
			   signal,
			   original ? original : signal,
			   json_at(json_array_get(json_at(evidence, "threads"), 0), "frames"),
			   0,
			   "" };
	SCOPED(buf) place = { 0 };
	uint64_t sender = 0;

	if (!json_at(signal, "code"))
		return;
	for (size_t i = 0; original && i < json_array_size(d.frames); i++)
		d.faulting = json_is_true(json_at(json_array_get(d.frames, i), "interrupted"))
				     ? i
				     : d.faulting;
	const json_t *culprit = json_array_get(d.frames, frames_first_own(d.frames, signal));
	if (json_text(culprit, "module"))
		frame_text(&place, culprit, FRAME_BRIEF);
	d.place = buf_text(&place);

	const bool was_sent = !original && json_get_count(signal, "sender_pid", &sender);
	if (was_sent && sender != evidence_inner_pid(evidence))
		find_sender(&d, sender);
	else if (json_text_is(d.fault, "name", "SIGABRT") && is_nil_panic(d.frames))
		find_nil_panic(&d);
	else if (json_text_is(d.fault, "name", "SIGABRT"))
		find_abort(&d);
	else if (!was_sent && (json_text_is(d.fault, "name", "SIGSEGV") ||
			       json_text_is(d.fault, "name", "SIGBUS")))
		find_bad_access(&d);
}
