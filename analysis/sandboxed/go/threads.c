#include "analysis/sandboxed/go/threads.h"

#include <signal.h>

#include "analysis/sandboxed/go/frames.h"
#include "analysis/sandboxed/runtime/memory.h"

enum { WORD = sizeof(uint64_t) };

/* One frame of a thread's stack, whose caller may be on another stack. */
struct crossing {
	struct go_sites *sites;
	const struct go_site *site;
	const struct go_thread *thread;
	struct walk *walk;
};

static bool is_on_goroutine(const struct go_thread *thread, uint64_t sp)
{
	return go_range_has(thread->goroutine.stack, sp);
}

static enum step_result return_here(const struct crossing *c)
{
	return go_step_to_caller(c->sites, c->site, c->walk);
}

/* The frame goes on at `sp`, on another stack. */
static enum step_result return_from(const struct crossing *c, uint64_t sp)
{
	struct step *s = &c->walk->step;

	s->registers.slots[s->subject->arch->sp_slot] = sp;
	return return_here(c);
}

static enum step_result return_to_goroutine(const struct crossing *c)
{
	const struct go_position saved = c->thread->goroutine.saved;

	return is_on_goroutine(c->thread, saved.sp) && go_move_to(c->sites, saved, c->walk)
		       ? STEP_DONE
		       : STEP_FAILED;
}

/* If systemstack is called on the system stack, it jumps to its function and leaves no frame. */
static enum step_result leave_system_stack(const struct crossing *c)
{
	const struct step *s = &c->walk->step;

	return s->is_exact && step_sp(s) != c->thread->system_sp ? return_here(c)
								 : return_to_goroutine(c);
}

/* The thread has given up the goroutine that yielded, and may have taken another. */
static bool is_scheduling(const struct go_sites *sites, const struct walk *w)
{
	return go_find_frame(sites, w, "runtime.schedule") ||
	       go_find_frame(sites, w, "runtime.execute") ||
	       go_find_frame(sites, w, "runtime.coroswitch_m");
}

/*
 * Around its call, asmcgocall keeps the goroutine and the depth in its stack, since a callback may
 * move that stack. If it was on the system stack already, it keeps no goroutine, and its old sp.
 */
static enum step_result leave_c(const struct crossing *c)
{
	const struct step *s = &c->walk->step;
	const struct goroutine *g = &c->thread->goroutine;
	const uint64_t kept = step_sp(s) + (c->sites->binary->minor >= 22 ? 0 : 40);
	uint64_t depth = 0, caller = 0;

	if (s->is_exact || !reader_le(s->stack, kept, WORD, &depth) ||
	    !reader_le(s->stack, kept + WORD, WORD, &caller))
		return STEP_FAILED;
	if (caller == 0)
		return depth > kept ? return_from(c, depth) : STEP_FAILED;
	return caller == g->address && is_on_goroutine(c->thread, g->stack.end - depth)
		       ? return_from(c, g->stack.end - depth)
		       : STEP_FAILED;
}

/*
 * A callback has a frame on each stack. The innermost one's is where the system stack now begins,
 * and each keeps the sp of the one before it.
 */
static enum step_result enter_c(const struct crossing *c)
{
	const struct walk *w = c->walk;
	uint64_t sp = c->thread->system_sp;

	if (w->step.is_exact)
		return STEP_FAILED;
	if (!is_on_goroutine(c->thread, step_sp(&w->step)))
		return return_here(c);
	VEC_EACH(frame, &w->frames)
		if (frame != VEC_LAST(&w->frames) && frame->pc == step_pc(&w->step) &&
		    !reader_le(w->step.stack, sp, WORD, &sp))
			return STEP_FAILED;
	return return_from(c, sp);
}

/* A signal handler that reads the clock hides the record of the code that it has interrupted. */
static enum step_result leave_vdso(const struct crossing *c)
{
	const struct go_position caller = c->thread->vdso_caller;
	const struct go_range signal_stack = c->thread->signal_stack;

	if (caller.sp == 0)
		return c->walk->step.is_exact ? return_here(c) : STEP_FAILED;
	return go_range_has(signal_stack, caller.sp) ==
				       go_range_has(signal_stack, step_sp(&c->walk->step)) &&
			       go_move_to(c->sites, caller, c->walk)
		       ? STEP_DONE
		       : STEP_FAILED;
}

static enum step_result cross(const struct crossing *c)
{
	const enum go_role role = c->site->role;

	if (role == GO_YIELD && is_scheduling(c->sites, c->walk))
		return STEP_OUTERMOST;
	if (!c->thread)
		return STEP_FAILED;
	/* Where these keep the other stack is known only for x86-64. */
	if ((role == GO_C_CALLBACK || role == GO_C_CALLER) &&
	    c->walk->step.subject->arch->link_slot)
		return STEP_FAILED;
	if (role == GO_C_CALLBACK)
		return enter_c(c);
	if (role == GO_VDSO_CALLER)
		return leave_vdso(c);
	if (is_on_goroutine(c->thread, step_sp(&c->walk->step)))
		return return_here(c);
	if (role == GO_YIELD)
		return c->thread->goroutine.address == 0 ? STEP_OUTERMOST : return_to_goroutine(c);
	return role == GO_C_CALLER ? leave_c(c) : leave_system_stack(c);
}

/* The handler has returned, and so has popped the first word of its signal frame. */
static enum step_result return_from_signal(struct walk *w)
{
	struct signal_frame frame;

	if (!step_read_signal_frame(&w->step, step_sp(&w->step) - WORD, &frame))
		return STEP_FAILED;
	w->step.registers = frame.interrupted;
	w->step.is_exact = true;
	w->next_flags |= FRAME_INTERRUPTED;
	return STEP_DONE;
}

/* The handler has returned, after it noted the fault in the g whose stack was in use. */
static enum step_result return_to_fault(struct go_process *go, const struct go_site *site,
					struct walk *w)
{
	const struct go_thread *thread = go_thread_of_tid(&go->scheduler, w->tid);
	const uint64_t *at = go->scheduler.layout.at;
	const enum step_result result = go_step_to_caller(&go->sites, site, w);
	struct memory m = { go->binary.subject };

	if (result != STEP_DONE || !thread || !thread->is_dying)
		return result;
	const uint64_t g = is_on_goroutine(thread, step_sp(&w->step)) ? thread->goroutine.address
								      : thread->system_g;
	const int signal = memory_i32(&m, g + at[GO_G_SIGNAL]);
	const struct handled_fault fault = { signal,
					     memory_u64(&m, g + at[GO_G_SIGNAL_CODE]) != SI_KERNEL,
					     memory_u64(&m, g + at[GO_G_FAULT_ADDRESS]),
					     step_pc(&w->step), step_sp(&w->step) };
	if (!m.failed && (signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE)) {
		w->fault = fault;
		w->next_flags |= FRAME_INTERRUPTED;
	}
	return result;
}

enum step_result go_thread_step(struct go_process *go, struct walk *w)
{
	const struct go_site site = go_site_at(&go->sites, step_instruction(&w->step));

	if (site.role == GO_NOT_GO)
		return STEP_UNKNOWN;
	if (!go_add_frames(&go->sites, &site, w))
		return STEP_FAILED;
	switch (site.role) {
	case GO_SIGNAL_RETURN:
		return return_from_signal(w);
	case GO_FAULT:
		return return_to_fault(go, &site, w);
	case GO_SYSTEM_CALLER:
	case GO_YIELD:
	case GO_C_CALLER:
	case GO_C_CALLBACK:
	case GO_VDSO_CALLER:
		return cross(&(struct crossing){ &go->sites, &site,
						 go_thread_of_tid(&go->scheduler, w->tid), w });
	default:
		return go_step_to_caller(&go->sites, &site, w);
	}
}

static const struct walked_frame *last_on_goroutine(const struct go_thread *thread,
						    const struct walk *w)
{
	const struct walked_frame *last = NULL;

	VEC_EACH(frame, &w->frames)
		if (is_on_goroutine(thread, frame->sp))
			last = frame;
	return last;
}

/* The goroutine's stack goes on beyond a callback's frame, with the Go code that called C. */
static bool skip_callback(struct go_sites *sites, const struct walked_frame *frame, struct walk *w)
{
	const struct go_site site = go_site_of_frame(sites, frame);

	return site.role == GO_C_CALLBACK &&
	       go_move_to(sites, (struct go_position){ frame->pc, frame->sp }, w) &&
	       go_step_to_caller(sites, &site, w) == STEP_DONE;
}

/* On the signal stack nothing is resumed, since the signal's frame tells more than the runtime. */
bool go_thread_resume(struct go_process *go, struct walk *w)
{
	const struct go_thread *thread = go_thread_of_tid(&go->scheduler, w->tid);

	if (!thread || go_range_has(thread->signal_stack, step_sp(&w->step)))
		return false;
	const struct walked_frame *last = last_on_goroutine(thread, w);
	if (last)
		return skip_callback(&go->sites, last, w);
	const struct go_position position = goroutine_left_at(thread);
	return position.sp != 0 && go_move_to(&go->sites, position, w);
}
