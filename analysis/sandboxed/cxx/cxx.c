#include "analysis/sandboxed/cxx/cxx.h"

#include "analysis/sandboxed/cxx/current.h"
#include "analysis/sandboxed/cxx/message.h"

/* A terminate handler may go on to a logger and a signal handler, but not much deeper. */
enum { FRAMES_SEARCHED = 128 };

/* Whether nothing but calls and plain instructions follow, and the last is a call. */
static bool ends_in_call(struct subject *s, uint64_t from, uint64_t end)
{
	enum { TAIL_LEN_MAX = 128 };
	struct instruction in = { .next = from };

	if (end - from > TAIL_LEN_MAX)
		return false;
	while (in.next < end)
		if (!instruction_decode(subject_code_at(s, in.next), &in) ||
		    (in.flow != FLOW_NEXT && in.flow != FLOW_CALL && in.flow != FLOW_INDIRECT_CALL))
			return false;
	return in.flow != FLOW_NEXT;
}

/* gcc moves a call of abort to the function's cold part, which lies before all the hot ones. */
static bool jumps_to_cold_call(struct subject *s, uint64_t from, uint64_t function)
{
	struct instruction jump, call;

	return instruction_decode(subject_code_at(s, from), &jump) && jump.flow == FLOW_JUMP &&
	       jump.target < function &&
	       instruction_decode(subject_code_at(s, jump.target), &call) && call.flow == FLOW_CALL;
}

/*
 * std::terminate leaves its work to __terminate(handler), which has no symbol in a stripped file.
 * In both libraries that calls its argument at once, and has no way to return.
 */
static bool has_shape_of_terminate(struct subject *s, uint64_t pc)
{
	static const char call_of_rdi[] = "\xff\xd7";
	const uint64_t call = pc - strlen(call_of_rdi);
	struct subject_module *module = subject_module_at(s, call);
	Dwarf_Addr start = 0, end = 0;

	if (!span_starts(subject_code_at(s, call).bytes, call_of_rdi))
		return false;
	SCOPED_FREE Dwarf_Frame *rules = module_unwind_rules(module, call);
	return rules && dwarf_frame_info(rules, &start, &end, NULL) >= 0 &&
	       (ends_in_call(s, pc, end + module_bias(module)) ||
		jumps_to_cold_call(s, pc, start + module_bias(module)));
}

static struct span function_of(const struct walk *w, size_t n)
{
	return buf_span(&subject_function_at(w->step.subject, w->frames.items[n].pc - 1)->name);
}

/* The index of the frame of std::terminate; 0 if the stack has none. */
static size_t find_terminate(const struct walk *w)
{
	for (size_t n = 1; n < MIN(w->frames.len, FRAMES_SEARCHED); n++) {
		const struct walked_frame *callee = &w->frames.items[n - 1];
		if (w->frames.items[n].place == NO_PLACE &&
		    (span_is(function_of(w, n), "std::terminate") ||
		     has_shape_of_terminate(w->step.subject, callee->pc)))
			return n;
	}
	return 0;
}

/* A thread also has a current exception in a catch block, which ends nothing. */
static size_t find_uncaught(const struct walk *w, struct cxx_object *out)
{
	struct subject *s = w->step.subject;
	const size_t n = s->arch->word == sizeof(uint64_t) && w->thread ? find_terminate(w) : 0;
	struct subject_module *runtime =
		n > 0 ? subject_module_at(s, w->frames.items[n].pc - 1) : NULL;

	return runtime && cxx_find_current(s, runtime,
					   w->thread->registers.slots[s->arch->tls_slot], out)
		       ? n
		       : 0;
}

/* When __cxa_throw finds no handler, it calls __cxa_begin_catch and at once std::terminate. */
static bool follows_two_calls(struct subject *s, uint64_t pc)
{
	enum { CALL_LEN = 5 };
	struct instruction in;

	return instruction_decode(subject_code_at(s, pc - CALL_LEN - CALL_LEN), &in) &&
	       in.flow == FLOW_CALL && in.next == pc - CALL_LEN;
}

/* A stripped static program has no names by which to tell the runtime's frames from its own. */
static void mark_runtime_frames(void *state, struct walk *w)
{
	struct cxx_object current;
	const size_t terminate =
		w->source == STACK_OF_FIRST_THREAD ? find_uncaught(w, &current) : 0;

	(void)state;
	if (terminate == 0 || function_of(w, terminate).len > 0)
		return;
	const bool has_thrower =
		terminate + 1 < w->frames.len &&
		follows_two_calls(w->step.subject, w->frames.items[terminate + 1].pc);
	for (size_t n = 0; n <= terminate + has_thrower; n++)
		w->frames.items[n].flags |= FRAME_STANDARD;
}

static bool find_exception(void *state, const struct walk *w, struct thrown *out)
{
	struct subject *s = w->step.subject;
	struct cxx_object current;

	(void)state;
	if (find_uncaught(w, &current) == 0)
		return false;
	cxx_type_add_name(&out->type, cxx_type_name(s, current.type));
	cxx_read_message(s, current, out);
	return true;
}

const struct runtime_reader cxx_reader = {
	.language = LANGUAGE_CXX,
	.name = "C++",
	.finish = mark_runtime_frames,
	.find_exception = find_exception,
};
