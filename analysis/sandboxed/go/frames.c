#include "analysis/sandboxed/go/frames.h"

enum { WORD = sizeof(uint64_t) };

/*
 * The runtime shows a wrapper only if it has panicked and not made its call. The innermost has not
 * made its call either, and is all that a goroutine has before it starts.
 */
static bool shows_wrapper(const struct go_sites *sites, const struct walk *w)
{
	if (w->frames.len == 0)
		return true;
	const struct span callee = go_frame_place(sites, VEC_LAST(&w->frames)).function;
	return span_is(callee, "runtime.gopanic") || span_is(callee, "runtime.sigpanic") ||
	       span_is(callee, "runtime.panicwrap");
}

bool go_add_frames(const struct go_sites *sites, const struct go_site *site, struct walk *w)
{
	const size_t before = w->frames.len;

	for (size_t n = 0; n < site->call_count; n++) {
		const struct go_site_call call = sites->calls.items[site->first_call + n];
		if ((!call.is_wrapper || shows_wrapper(sites, w)) &&
		    !walk_add(w, call.place, FRAME_INLINED))
			return false;
	}
	if (w->frames.len > before)
		w->frames.items[w->frames.len - 1].flags &= (uint8_t)~FRAME_INLINED;
	return true;
}

/* A function that has a frame saves the frame pointer first. A caller in C may need it. */
static enum step_result return_through(struct step *s, uint64_t slot, bool is_exact)
{
	const struct arch *arch = s->subject->arch;
	uint64_t pc = 0, fp = s->registers.slots[arch->fp_slot];

	if (!reader_le(s->stack, slot, WORD, &pc) || !subject_has_code_at(s->subject, pc) ||
	    (slot > step_sp(s) && !reader_le(s->stack, slot - WORD, WORD, &fp)))
		return STEP_FAILED;
	s->registers.slots[arch->pc_slot] = pc;
	s->registers.slots[arch->sp_slot] = slot + WORD;
	s->registers.slots[arch->fp_slot] = fp;
	s->is_exact = is_exact;
	return STEP_DONE;
}

/*
 * On arm64 a frame begins with its return address, and the caller's frame pointer is below it. A
 * call that a signal handler has faked has 16 bytes more, with the link register that it replaced.
 */
static enum step_result return_by_link(struct step *s, uint64_t frame_size, bool is_faked)
{
	enum { FAKED_SIZE = 16 };
	const struct arch *arch = s->subject->arch;
	struct registers caller = s->registers;
	uint64_t *slots = caller.slots, pc = TAKE(slots[arch->link_slot]);

	if (frame_size > 0 && !reader_le(s->stack, step_sp(s), WORD, &pc))
		return STEP_FAILED;
	if (frame_size > 0)
		ignore_result(reader_le(s->stack, step_sp(s) - WORD, WORD, &slots[arch->fp_slot]));
	slots[arch->pc_slot] = arch_plain_pc(arch, &caller, pc);
	slots[arch->sp_slot] += frame_size;
	if (!subject_has_code_at(s->subject, slots[arch->pc_slot]) ||
	    (is_faked && !reader_le(s->stack, slots[arch->sp_slot], WORD, &slots[arch->link_slot])))
		return STEP_FAILED;
	slots[arch->sp_slot] += is_faked ? FAKED_SIZE : 0;
	s->registers = caller;
	s->is_exact = is_faked;
	return STEP_DONE;
}

/* Assembly may use the frame pointer for anything, so it must point just beyond the frame. */
static enum step_result return_by_frame_pointer(struct go_sites *sites, const struct go_site *site,
						struct walk *w)
{
	enum { ALIGNMENT_MAX = 64 };
	struct step s = w->step;
	const uint64_t slot = s.registers.slots[s.subject->arch->fp_slot] + WORD;

	if (site->frame_size == 0 || slot <= step_sp(&s) ||
	    slot - step_sp(&s) > (uint64_t)site->frame_size + ALIGNMENT_MAX ||
	    return_through(&s, slot, false) != STEP_DONE ||
	    go_site_at(sites, step_instruction(&s)).role == GO_NOT_GO)
		return STEP_FAILED;
	w->step = s;
	w->next_flags |= FRAME_GUESSED;
	return STEP_DONE;
}

enum step_result go_step_to_caller(struct go_sites *sites, const struct go_site *site,
				   struct walk *w)
{
	if (site->role == GO_FIRST)
		return STEP_OUTERMOST;
	if (w->step.subject->arch->link_slot)
		return site->role == GO_MOVES_SP || site->role == GO_C_CALLBACK
			       ? STEP_FAILED
			       : return_by_link(&w->step, site->frame_size,
						site->role == GO_INJECTED ||
							site->role == GO_FAULT);
	if (site->role == GO_MOVES_SP)
		return return_by_frame_pointer(sites, site, w);
	/* A callback seems to return to the start of systemstack_switch, which stands for the C. */
	return return_through(&w->step, step_sp(&w->step) + site->frame_size,
			      site->role == GO_INJECTED || site->role == GO_FAULT ||
				      site->role == GO_C_CALLBACK);
}

/* A saved pc is a return address, unless the function has yet to start. */
bool go_move_to(struct go_sites *sites, struct go_position position, struct walk *w)
{
	const struct go_site site = go_site_at(sites, position.pc);
	struct step *s = &w->step;

	if (site.role == GO_NOT_GO)
		return false;
	s->registers.slots[s->subject->arch->pc_slot] = position.pc;
	s->registers.slots[s->subject->arch->sp_slot] = position.sp;
	if (s->subject->arch->link_slot)
		s->registers.slots[s->subject->arch->link_slot] = position.link;
	s->is_exact = site.is_entry;
	return true;
}

void go_walk_restart(struct walk *w, struct subject *s)
{
	*w = (struct walk){ .step = { s, pages_reader(&s->pages) },
			    .source = STACK_OF_THREAD,
			    .frames = { w->frames.items, 0, w->frames.capacity } };
}

/* The kernel puts the first signal's frame at the top of the stack, below the FPU's state. */
static bool leave_signal_stack(struct go_range stack, struct walk *w)
{
	enum { FPU_STATE_MAX = 1 << 14 };
	struct signal_frame frame;

	for (uint64_t depth = w->step.subject->arch->signal_frame_size; depth < FPU_STATE_MAX;
	     depth += WORD)
		if (step_read_signal_frame(&w->step, round_down(stack.end - depth, WORD), &frame)) {
			w->step.registers = frame.interrupted;
			w->fault.signal = frame.fault;
			return true;
		}
	return false;
}

bool go_move_to_thread(const struct go_thread *thread, struct walk *w)
{
	const struct subject_thread *stopped = subject_thread(w->step.subject, thread->tid);

	if (!stopped)
		return false;
	w->step.registers = stopped->registers;
	w->step.is_exact = true;
	return !go_range_has(thread->signal_stack, step_sp(&w->step)) ||
	       leave_signal_stack(thread->signal_stack, w);
}
