/* The signals that the kernel raises for what a thread has done. */
#include <signal.h>

#include "analysis/findings/add.h"
#include "analysis/findings/crash.h"
#include "analysis/stack/frame_text.h"
#include "analysis/stack/own_frames.h"

static struct phrase fault_address_phrase(const struct fault *fault)
{
	return address_phrase(fault->address, "an address far from every mapping");
}

static const char *pointer_remark(const struct evidence *ev)
{
	static const char *const remarks[POINTER_COUNT] = {
		[POINTER_FROM_FREED] = "; the pointer was probably read from freed memory, so this "
				       "is a use after free",
		[POINTER_IS_TEXT] =
			"; the pointer was probably overwritten with text, as by a buffer overflow",
		[POINTER_IS_FILL] =
			"; the pointer was probably overwritten with a fill pattern, as freed or "
			"uninitialised memory is",
	};

	return text_or(remarks[ev->signal.pointer], "");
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
		    "it %s %s, where there is no code%s%s%s",
		    is_return ? "returned to" : "jumped to",
		    is_return ? "an address" : fault_address_phrase(c->fault).text,
		    *c->place ? ", from " : "", c->place, pointer_remark(ev));
}

static void add_null_dereference(struct evidence *ev, const struct crash *c)
{
	finding_add(ev, FINDING_NULL_DEREFERENCE, &c->figures,
		    "in 'inquest debug', print the pointers on that line; the address is the "
		    "offset of the field",
		    "%s used a null pointer (address %s)", crash_subject(c),
		    fault_address_phrase(c->fault).text);
}

static void add_bad_access(struct evidence *ev, const struct crash *c)
{
	const struct fault_mapping *mapping = &c->fault->mapping;
	const bool is_past_file =
		crash_is_signal(c, SIGBUS) && span_starts(span_of(mapping->path), "/");
	SCOPED(buf) where = { 0 };

	if (mapping->path)
		buf_printf(&where, ", in %s", mapping->path);
	if (is_past_file)
		buf_add_text(&where,
			     "; that is past the end of the file, which was truncated while "
			     "mapped, or else its file system is full or failing");
	else if (span_starts(span_of(mapping->access), "r-"))
		buf_add_text(&where, ", which is read-only");
	else if (c->fault->address_kind == ADDRESS_UNMAPPED && !ev->signal.pointer)
		buf_add_text(&where,
			     ", where nothing is mapped: it is past the end of a buffer, or in "
			     "memory that was freed");
	finding_add(ev, FINDING_BAD_ACCESS, &c->figures,
		    is_past_file
			    ? "compare the file's size with the mapping's, and see who rewrites it "
			      "in place"
			    : "in 'inquest debug', find which pointer held it; a sanitizer build "
			      "would show where it went bad",
		    "%s could not access %s%s%s", crash_subject(c),
		    fault_address_phrase(c->fault).text, buf_text(&where), pointer_remark(ev));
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

static void add_trap(struct evidence *ev, const struct crash *c)
{
	finding_add(
		ev, FINDING_TRAP, &c->figures,
		"look at that line for a check that has failed, or for code that was taken to be "
		"unreachable",
		"%s ran a trap instruction, which the compiler or the program has put there on "
		"purpose",
		crash_subject(c));
}

static void add_illegal_instruction(struct evidence *ev, const struct crash *c)
{
	static const char *const kinds[REFUSED_COUNT] = {
		[REFUSED_AVX] = "an AVX, FMA or BMI", [REFUSED_AVX_512] = "an AVX-512"
	};

	if (ev->signal.instruction == REFUSED_UNKNOWN)
		finding_add(
			ev, FINDING_ILLEGAL_INSTRUCTION, &c->figures,
			"in 'inquest debug', 'x/i $pc' shows it; it may be data that was jumped to",
			"%s ran an illegal instruction", crash_subject(c));
	else
		finding_add(ev, FINDING_ILLEGAL_INSTRUCTION, &c->figures,
			    "in 'inquest debug', 'x/i $pc' shows it; look for -march=native in its "
			    "build",
			    "%s ran %s instruction that this CPU lacks (%s)", crash_subject(c),
			    text_or(kinds[ev->signal.instruction], "an"),
			    text_or(ev->host.cpu, "its model is not known"));
}

static void add_division(struct evidence *ev, const struct crash *c)
{
	const bool is_of_floats =
		c->fault == &ev->signal.fatal && ev->signal.code.value > FPE_INTOVF;

	finding_add(ev, FINDING_DIVISION_BY_ZERO, &c->figures,
		    "in 'inquest debug', print the divisor; dividing the least integer by -1 does "
		    "this too",
		    is_of_floats && ev->signal.code.value != FPE_FLTDIV
			    ? "%s raised a floating-point exception that it had enabled"
			    : "%s divided by zero",
		    crash_subject(c));
}

static void add_seccomp_kill(struct evidence *ev, const struct crash *c)
{
	struct figures figures = c->figures;

	figures.name = ev->signal.syscall;
	finding_add(
		ev, FINDING_SECCOMP_KILL, &figures,
		"allow that call in its filter, such as the unit's SystemCallFilter, or avoid it",
		"seccomp killed it for %s%s%s%s",
		figures.name ? "the system call " : "a system call", text_or(figures.name, ""),
		*c->place ? ", made for " : "", c->place);
}

static void add_limit(struct evidence *ev, const struct crash *c)
{
	const bool is_of_cpu = crash_is_signal(c, SIGXCPU);

	finding_add(ev, FINDING_LIMIT_EXCEEDED, &c->figures, "its limits are in 'show --json'",
		    "%s went past the process's limit on %s", crash_subject(c),
		    is_of_cpu ? "CPU time (RLIMIT_CPU)" : "the size of a file (RLIMIT_FSIZE)");
}

bool explain_fault(struct evidence *ev, const struct crash *c)
{
	if (crash_is_signal(c, SIGSEGV) || crash_is_signal(c, SIGBUS))
		explain_memory_fault(ev, c);
	else if (crash_is_signal(c, SIGFPE))
		add_division(ev, c);
	else if (crash_is_signal(c, SIGTRAP) || ev->signal.instruction == REFUSED_TRAP)
		add_trap(ev, c);
	else if (crash_is_signal(c, SIGILL))
		add_illegal_instruction(ev, c);
	else if (crash_is_signal(c, SIGSYS) || crash_is_signal(c, SIGKILL))
		add_seccomp_kill(ev, c);
	else if (crash_is_signal(c, SIGXCPU) || crash_is_signal(c, SIGXFSZ))
		add_limit(ev, c);
	else
		return false;
	return true;
}
