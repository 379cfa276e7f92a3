#include "analysis/sandboxed/unwind.h"

#include "analysis/sandboxed/fault.h"
#include "analysis/sandboxed/ownerless.h"

enum { SIGNAL_FRAMES_MAX = 16, RESUMES_MAX = 16 };
#define SCAN_MAX (64 * KIB)

/* It points into itself, so it must not be moved. */
struct unwinder {
	struct walk walk;
	struct runtimes *runtimes;
	uint64_t top_address;
	struct span top;
	size_t signal_frames, resumes;
	/* At the fault whose handler is running; or else as the thread is. */
	struct registers at_fault;
	uint64_t fault_address;
};

static void unwinder_release(struct unwinder *u)
{
	walk_release(&u->walk);
}

/* Most stacks end within the top that came with the question, and need no page. */
static bool read_stack(void *context, uint64_t address, uint8_t *into, size_t len, struct err *e)
{
	struct unwinder *u = context;

	if (address >= u->top_address &&
	    span_slice(u->top, address - u->top_address, len).len == len)
		return reader_read(reader_of_span(&u->top), address - u->top_address, into, len, e);
	return u->walk.source == STACK_OF_SAMPLE
		       ? err_set(e, ENODATA, "that address was not sampled")
		       : reader_read(pages_reader(&u->walk.step.subject->pages), address, into, len,
				     e);
}

/* If `slot` is the start of a signal frame, goes on from the code that the signal interrupted. */
static bool follow_signal_frame(struct unwinder *u, uint64_t slot)
{
	struct step *s = &u->walk.step;
	const struct arch *arch = s->subject->arch;
	struct signal_frame frame;

	if (u->signal_frames == SIGNAL_FRAMES_MAX || !step_read_signal_frame(s, slot, &frame))
		return false;
	if (arch->signature_slot)
		frame.interrupted.slots[arch->signature_slot] =
			s->registers.slots[arch->signature_slot];
	u->signal_frames++;
	u->walk.next_flags = FRAME_INTERRUPTED;
	s->registers = frame.interrupted;
	s->is_exact = true;
	if (!frame.fault)
		return true;
	u->walk.fault = (struct handled_fault){ frame.fault, frame.has_address, frame.address,
						step_pc(s), step_sp(s) };
	u->at_fault = s->registers;
	u->fault_address = frame.has_address ? frame.address : 0;
	return true;
}

/* On arm64 the frame has no return address, so only the pc tells it from one that is left over. */
static void follow_return_from_signal(struct unwinder *u)
{
	const struct step *s = &u->walk.step;
	const struct arch *arch = s->subject->arch;

	if (!arch->link_slot || subject_returns_from_signal(s->subject, step_pc(s)))
		follow_signal_frame(u, step_sp(s) - arch_call_push(arch));
}

/* Where a stack cannot be followed, a signal frame further up can still be found by its shape. */
static bool scan_for_signal_frame(struct unwinder *u, uint64_t sp)
{
	const struct subject *subject = u->walk.step.subject;
	uint64_t word = 0;

	for (uint64_t at = sp;
	     at - sp < SCAN_MAX && reader_le(u->walk.step.stack, at, subject->arch->word, &word);
	     at += subject->arch->word)
		if ((subject->arch->link_slot || subject_has_code_at(subject, word)) &&
		    follow_signal_frame(u, at)) {
			u->walk.next_flags |= FRAME_AFTER_GAP;
			return true;
		}
	return false;
}

/* After a call to nowhere, the return address is still on top of the stack, or in its register. */
static enum step_result step_over_wild_pc(struct step *s)
{
	const struct arch *arch = s->subject->arch;
	uint64_t caller = arch_plain_pc(arch, &s->registers, s->registers.slots[arch->link_slot]);

	if (!s->is_exact ||
	    (!arch->link_slot && !reader_le(s->stack, step_sp(s), arch->word, &caller)) ||
	    !subject_has_code_at(s->subject, caller))
		return STEP_FAILED;
	s->registers.slots[arch->pc_slot] = caller;
	s->registers.slots[arch->sp_slot] += arch_call_push(arch);
	s->is_exact = false;
	return STEP_DONE;
}

/* An entry point that is written in C has tables like any function's, and yet has no caller. */
static bool is_in_entry_point(struct step *s)
{
	struct subject_module *m = subject_module_at(s->subject, step_instruction(s));
	GElf_Ehdr header;

	return m && gelf_getehdr(module_binary(m), &header) &&
	       step_instruction(s) - module_bias(m) - header.e_entry < PAGE_BYTES &&
	       span_is(buf_span(&subject_function_at(s->subject, step_instruction(s))->name),
		       "_start");
}

static enum step_result step_natively(struct walk *w)
{
	struct step *s = &w->step;

	if (!walk_add(w, NO_PLACE, 0))
		return STEP_FAILED;
	if (!subject_has_code_at(s->subject, step_instruction(s)))
		return step_over_wild_pc(s);
	if (is_in_entry_point(s))
		return STEP_OUTERMOST;
	const enum step_result result = step_by_tables(s);
	if (result != STEP_UNKNOWN)
		return result;
	w->next_flags = FRAME_GUESSED;
	return s->subject->arch->link_slot ? step_by_guess_arm64(s) : step_by_guess_x86(s);
}

/* A caller's frame lies above its callee's, unless the callee has switched stacks. */
static bool is_plausible(const struct step *s, uint64_t callee_sp)
{
	return step_pc(s) != 0 &&
	       (step_sp(s) > callee_sp || subject_has_code_at(s->subject, step_pc(s)));
}

static bool resume(struct unwinder *u)
{
	if (u->resumes++ >= RESUMES_MAX || !runtimes_resume(u->runtimes, &u->walk))
		return false;
	u->walk.next_flags = FRAME_AFTER_GAP;
	return true;
}

/* Returns whether it has reached the thread's first function. */
static bool follow_stack(struct unwinder *u)
{
	/* A runtime's stub adds no frame, so the depth alone would not end a loop. */
	enum { STEPS_MAX = 1 << 20 };
	struct step *s = &u->walk.step;

	for (size_t steps = 0; steps < STEPS_MAX && u->walk.frames.len < walk_depth_max(&u->walk);
	     steps++) {
		const uint64_t sp = step_sp(s);
		enum step_result result = runtimes_step(u->runtimes, &u->walk);
		if (result == STEP_UNKNOWN)
			result = step_natively(&u->walk);
		if (result == STEP_OUTERMOST)
			return true;
		if (result == STEP_DONE && is_plausible(s, sp))
			follow_return_from_signal(u);
		else if (!resume(u) && !scan_for_signal_frame(u, sp))
			return false;
	}
	return false;
}

static void unwind(struct unwinder *u, struct subject *subject, struct cursor question)
{
	struct walk *w = &u->walk;

	w->source = (enum stack_source)cursor_le(&question, 1);
	w->tid = cursor_le32(&question);
	u->fault_address = cursor_le(&question, 8);
	w->thread = subject_thread(subject, w->tid);
	w->step = (struct step){ subject, { read_stack, u }, .is_exact = true };
	for (size_t i = 0; i < REGISTERS_MAX; i++)
		w->step.registers.slots[i] = cursor_le(&question, 8);
	u->at_fault = w->step.registers;
	u->top_address = step_sp(&w->step);
	u->top = question.rest;
	runtimes_begin(u->runtimes, w);
	if (w->source == STACK_OF_RUNNING_THREAD)
		pages_release(&subject->pages);
	else
		w->is_whole = follow_stack(u);
	runtimes_finish(u->runtimes, w);
	if (w->wait.kind == WAIT_NONE)
		find_ownerless_lock(w);
}

void unwind_answer(struct runtimes *runtimes, struct cursor question, struct buf *answer)
{
	SCOPED(unwinder) u = { .runtimes = runtimes };
	SCOPED(buf) frames = { 0 };
	const struct walk *w = &u.walk;

	unwind(&u, runtimes->subject, question);
	buf_add_byte(answer, w->source == STACK_FOR_PAGES || !walk_format_frames(w, &frames) ||
				     !w->is_whole);
	buf_add_byte(answer, (uint8_t)w->fault.signal);
	buf_add_byte(answer, w->fault.has_address);
	buf_add_le(answer, w->fault.address, 8);
	buf_add_le(answer, w->fault.pc, 8);
	buf_add_le(answer, w->fault.sp, 8);
	const bool may_have_faulted = w->source == STACK_OF_FIRST_THREAD;
	buf_add_byte(answer, may_have_faulted
				     ? (uint8_t)fault_instruction(w->step.subject, &u.at_fault)
				     : 0);
	buf_add_byte(answer, may_have_faulted ? (uint8_t)fault_pointer(w->step.subject, &u.at_fault,
								       u.fault_address)
					      : 0);
	message_add_text(answer, span_slice(buf_span(&w->name), 0, NAME_LEN_MAX));
	message_add_text(answer, span_of(w->state));
	runtime_wait_format(&w->wait, answer);
	buf_add(answer, buf_span(&frames));
	answer->failed = answer->failed || frames.failed;
}

void unwind_answer_exception(struct runtimes *runtimes, struct cursor question, struct buf *answer)
{
	SCOPED(unwinder) u = { .runtimes = runtimes };

	unwind(&u, runtimes->subject, question);
	runtimes_answer_exception(runtimes, &u.walk, answer);
}
