#include "capture/trace/inject.h"

#include <linux/audit.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "base/sys/clock.h"
#include "capture/trace/filter.h"
#include "capture/trace/freezer.h"
#include "capture/trace/register_set.h"
#include "capture/trace/xsave_x86.h"

enum { FRAME_SIZE = 448, FRAMES_MAX_USED = 6, CONTEXT_AT = 48, CONTEXT_RDI = 8, SYSCALL_LEN = 2 };
enum { STACK_USED = XSAVE_MAX_SIZE + (FRAMES_MAX_USED + 1) * FRAME_SIZE };
/* Room beneath our frames, for a signal handler that runs if we die. */
#define STACK_SPARE (16 * KIB)
#define SEARCH_MAX (64 * MIB)
#define RECALL_TIME (100 * MILLISECOND)

/* What the kernel leaves in rax for a call that it will restart. */
enum { RESTART_SYS = -512, RESTART_NO_INTR = -513, RESTART_NO_HAND = -514, RESTART_BLOCK = -516 };

static const uint8_t call_code[] = { 0x0f, 0x05, 0xc3 };
/* Without the prefix that glibc and musl give it, this is "mov $15, %eax; syscall". */
static const uint8_t sigreturn_code[] = { 0xc7, 0xc0, SYS_rt_sigreturn, 0, 0, 0, 0x0f, 0x05 };

static uint64_t search(struct span text, uint64_t address, struct span code)
{
	const uint8_t *found = memmem(text.data, text.len, code.data, code.len);
	return found ? address + (uint64_t)(found - text.data) : 0;
}

static void search_mapping(struct live_memory *memory, const struct mapping *m, struct gadgets *g)
{
	SCOPED(buf) text = { 0 };
	for (uint64_t at = m->start;
	     at < MIN(m->end, m->start + SEARCH_MAX) && !(g->call && g->sigreturn);
	     at += text.len) {
		buf_truncate(&text, 0);
		uint8_t *into = buf_extend(&text, MIN(m->end - at, 256 * KIB));
		if (!into ||
		    !live_memory_read(memory, READ_PRESENT, at, into, text.len, ERR_IGNORED))
			return;
		g->call = g->call ? g->call : search(buf_span(&text), at, SPAN_OF_ARRAY(call_code));
		g->sigreturn = g->sigreturn
				       ? g->sigreturn
				       : search(buf_span(&text), at, SPAN_OF_ARRAY(sigreturn_code));
	}
}

bool gadgets_find(struct live_memory *memory, struct gadgets *out, struct err *e)
{
	struct gadgets g = { 0 };
	/* Only what cannot be unloaded: the C library or, in a static program, the first code. */
	VEC_EACH(m, memory->mappings) {
		const struct span name = span_of(path_name(m->path));
		if (m->access == (PF_R | PF_X) &&
		    (span_starts(name, "libc.so") || span_starts(name, "libc-") ||
		     span_starts(name, "ld-musl")))
			search_mapping(memory, m, &g);
	}
	VEC_EACH(m, memory->mappings)
		if (m->access == (PF_R | PF_X) && m->inode != 0) {
			search_mapping(memory, m, &g);
			break;
		}
	*out = g;
	return (g.call && g.sigreturn) ||
	       err_set(e, ENOTSUP,
		       "its code lacks the instructions that a safe injected call needs");
}

static bool has_code(int mem, uint64_t address, struct span code)
{
	SCOPED(buf) found = { 0 };
	return reader_add(reader_of_fd(&mem), address, code.len, &found, ERR_IGNORED) &&
	       span_equal(buf_span(&found), code);
}

static bool will_restart(const struct user_regs_struct *r)
{
	const long result = (long)r->rax;
	return (long)r->orig_rax >= 0 && (result == RESTART_SYS || result == RESTART_NO_INTR ||
					  result == RESTART_NO_HAND || result == RESTART_BLOCK);
}

/*
 * rt_sigreturn clears the state that restart_syscall needs, so the original call has to be made
 * anew. Its number is read from the instruction before the syscall; -1 if it is not there.
 */
static long original_call(const struct user_regs_struct *r, int mem)
{
	static const uint8_t restartable[] = { SYS_poll, SYS_nanosleep, SYS_futex,
					       SYS_clock_nanosleep };
	const bool is_in_restart = r->orig_rax == SYS_restart_syscall && will_restart(r);
	if (!is_in_restart && r->rax != SYS_restart_syscall)
		return (long)(will_restart(r) ? r->orig_rax : r->rax) & LONG_MAX;
	ARRAY_EACH(number, restartable) {
		const uint8_t code[] = { 0xb8, *number, 0, 0, 0, 0x0f, 0x05 };
		if (is_in_restart && has_code(mem, r->rip - sizeof code, SPAN_OF_ARRAY(code)))
			return *number;
	}
	return -1;
}

/* The kernel aborts a restartable sequence only if it sees the thread's own pc inside it. */
static bool is_in_rseq(pid_t tid, int mem, uint64_t pc)
{
	struct __ptrace_rseq_configuration rseq = { 0 };
	const struct reader memory = reader_of_fd(&mem);
	uint64_t section = 0, start = 0, len = 0;
	if (ptrace(PTRACE_GET_RSEQ_CONFIGURATION, tid, pointer_of(sizeof rseq), &rseq) < 0)
		return true;
	return rseq.rseq_abi_pointer && reader_le(memory, rseq.rseq_abi_pointer + 8, 8, &section) &&
	       section && reader_le(memory, section + 8, 8, &start) &&
	       reader_le(memory, section + 16, 8, &len) && pc - start < len;
}

/* Rules out a coroutine's stack in the heap, which may have another stack right beneath it. */
static bool is_on_real_stack(const struct user_regs_struct *r, const struct mappings *all)
{
	const struct mapping *m = mappings_find(all, r->rsp);
	if (!m || !(m->access & PF_W) || !mapping_is_anonymous(m) ||
	    r->rsp - m->start < RED_ZONE + STACK_USED + STACK_SPARE)
		return false;
	const bool is_guarded = m > all->items && m[-1].end == m->start && m[-1].access == 0;
	return strcmp(m->path, "[stack]") == 0 ||
	       (is_guarded && r->fs_base > r->rsp && r->fs_base < m->end &&
		r->fs_base - r->rsp < MIB);
}

bool injection_suits(const struct tracee *t, const struct mappings *mappings, int mem)
{
	enum { USER_CODE_64 = 0x33, SHADOW_STACK_SET = 0x204 };
	struct user_regs_struct r;
	SCOPED(buf) shadow = { 0 };
	return t->state == TRACEE_STOPPED && t->status == (PTRACE_EVENT_STOP << 8 | SIGTRAP) &&
	       ptrace(PTRACE_GETREGS, t->tid, NULL, &r) == 0 && r.cs == USER_CODE_64 &&
	       is_on_real_stack(&r, mappings) && original_call(&r, mem) >= 0 &&
	       ((long)r.orig_rax >= 0 || !is_in_rseq(t->tid, mem, r.rip)) &&
	       !register_set_read(t->tid, SHADOW_STACK_SET, 8, &shadow) && !shadow.failed;
}

bool injection_may_call(const struct injection *in, struct call call)
{
	struct seccomp_data data = { .nr = (int)call.number,
				     .arch = AUDIT_ARCH_X86_64,
				     .instruction_pointer =
					     call.number == SYS_rt_sigreturn
						     ? in->gadgets.sigreturn + sizeof sigreturn_code
						     : in->gadgets.call + SYSCALL_LEN };
	memcpy(data.args, call.arguments, sizeof call.arguments);
	return !calls_are_dispatched(in->thread->tid) && filters_allow(in->thread->tid, &data);
}

/*
 * Reads the vector state in a signal frame's layout. The kernel drops it unless its size and magic
 * words are right.
 */
static bool read_vector_state(pid_t tid, struct buf *state)
{
	enum { MAGIC_FIRST = 0x46505853, MAGIC_LAST = 0x46505845 };
	const bool has_xsave = register_set_read(tid, NT_X86_XSTATE, XSAVE_MAX_SIZE, state);
	if (!has_xsave && !register_set_read(tid, NT_PRFPREG, FXSAVE_SIZE, state))
		return false;
	const uint64_t enabled = span_le(buf_span(state), XSAVE_SOFTWARE_AT, 8);
	const uint64_t in_use = span_le(buf_span(state), XSAVE_IN_USE_AT, 8);
	memset(state->data + XSAVE_SOFTWARE_AT, 0, FXSAVE_SIZE - XSAVE_SOFTWARE_AT);
	if (!has_xsave)
		return true;
	/* A thread's area has room for AMX tiles only once it has used them. */
	size_t size = state->len;
	if (enabled >> XSAVE_TILE_DATA & 1 && !(in_use >> XSAVE_TILE_DATA & 1))
		size = MIN(size, xsave_layout()[XSAVE_TILE_DATA].offset);
	buf_add_le(state, MAGIC_LAST, 4);
	if (state->failed || state->len > XSAVE_MAX_SIZE - 64)
		return false;
	store_le(state->data + size, MAGIC_LAST, 4);
	store_le(state->data + XSAVE_SOFTWARE_AT, MAGIC_FIRST, 4);
	store_le(state->data + XSAVE_SOFTWARE_AT + 4, size + 4, 4);
	store_le(state->data + XSAVE_SOFTWARE_AT + 8, enabled, 8);
	store_le(state->data + XSAVE_SOFTWARE_AT + 16, size, 4);
	return true;
}

static uint64_t write_frame(struct injection *in, const struct user_regs_struct *r, uint64_t mask)
{
	enum { HAS_XSAVE_AND_SS = 7 };
	/* The zeros before the context leave the thread's sigaltstack as it is. */
	const uint64_t words[FRAME_SIZE / 8] = {
		in->gadgets.sigreturn,
		HAS_XSAVE_AND_SS,
		[CONTEXT_AT / 8] = r->r8,
		r->r9,
		r->r10,
		r->r11,
		r->r12,
		r->r13,
		r->r14,
		r->r15,
		r->rdi,
		r->rsi,
		r->rbp,
		r->rbx,
		r->rdx,
		r->rax,
		r->rcx,
		r->rsp,
		r->rip,
		r->eflags,
		r->cs | r->ss << 48,
		[CONTEXT_AT / 8 + 23] = in->vector_state,
		[CONTEXT_AT / 8 + 32] = mask,
	};
	const uint64_t frame = in->lowest_frame - FRAME_SIZE;
	if (frame < in->low || !io_write_at(in->mem, frame, SPAN_OF_ARRAY(words), ERR_IGNORED))
		return 0;
	return in->lowest_frame = frame;
}

static struct user_regs_struct aimed_at(const struct injection *in, struct call call, uint64_t then)
{
	enum { FLAG_TRAP = 1 << 8 };
	struct user_regs_struct r = in->registers;
	r.orig_rax = UINT64_MAX; /* so that the kernel restarts nothing */
	r.eflags &= ~(uint64_t)FLAG_TRAP;
	r.rip = in->gadgets.call;
	r.rsp = then;
	r.rax = (uint64_t)call.number;
	r.rdi = call.arguments[0];
	r.rsi = call.arguments[1];
	r.rdx = call.arguments[2];
	r.r10 = call.arguments[3];
	r.r8 = r.r9 = 0;
	return r;
}

uint64_t injection_add_frame(struct injection *in, struct call call, uint64_t then)
{
	const struct user_regs_struct r = aimed_at(in, call, then);
	return then ? write_frame(in, &r, UINT64_MAX) : 0;
}

uint64_t injection_argument_of(uint64_t frame)
{
	return frame + CONTEXT_AT + CONTEXT_RDI * sizeof(uint64_t);
}

static bool write_resume_frame(struct injection *in, struct err *e)
{
	SCOPED(buf) state = { 0 };
	struct user_regs_struct r = in->registers;
	const uint64_t top = r.rsp - RED_ZONE;
	in->low = top - STACK_USED;
	if (!read_vector_state(in->thread->tid, &state))
		return err_set(e, EIO, "cannot read its vector registers");
	if (!reader_add(reader_of_fd(&in->mem), in->low, STACK_USED, &in->saved_stack, e))
		return false;
	in->vector_state = round_down(top - state.len, 64);
	in->lowest_frame = in->scratch = in->vector_state - 16;
	if (will_restart(&r)) {
		r.rax = (uint64_t)original_call(&r, in->mem);
		r.rip -= SYSCALL_LEN;
	}
	if (!io_write_at(in->mem, in->vector_state, buf_span(&state), e))
		return false;
	in->resume = write_frame(in, &r, in->signal_mask);
	return in->resume || err_set(e, EIO, "cannot write to its stack");
}

/* Makes the thread safe to abandon: if it runs, it goes straight back to what it was doing. */
static bool aim_at_resume(const struct injection *in)
{
	struct user_regs_struct r = aimed_at(in, (struct call){ 0 }, in->resume + sizeof(uint64_t));
	r.rip = in->gadgets.sigreturn;
	return ptrace(PTRACE_SETREGS, in->thread->tid, NULL, &r) == 0;
}

static bool set_mask(const struct injection *in, uint64_t mask)
{
	return ptrace(PTRACE_SETSIGMASK, in->thread->tid, pointer_of(sizeof mask), &mask) == 0;
}

bool injection_begin(struct injection *in, struct err *e)
{
	const pid_t tid = in->thread->tid;
	if (!has_code(in->mem, in->gadgets.call, SPAN_OF_ARRAY(call_code)) ||
	    !has_code(in->mem, in->gadgets.sigreturn, SPAN_OF_ARRAY(sigreturn_code)))
		return err_set(e, ESTALE, "its code has changed");
	/* Without TRACESYSGOOD, our death at a system call stop would send it a real SIGTRAP. */
	if (ptrace(PTRACE_GETREGS, tid, NULL, &in->registers) != 0 ||
	    ptrace(PTRACE_GETSIGMASK, tid, pointer_of(sizeof in->signal_mask), &in->signal_mask) !=
		    0 ||
	    ptrace(PTRACE_SETOPTIONS, tid, NULL,
		   pointer_of(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE)) != 0)
		return err_errno(e, "cannot take over a thread");
	return write_resume_frame(in, e) && ((aim_at_resume(in) && set_mask(in, UINT64_MAX)) ||
					     err_errno(e, "cannot take over a thread"));
}

static bool restart(const struct tracee *t, enum __ptrace_request how)
{
	return t->state == TRACEE_STOPPED &&
	       ptrace(how, t->tid, NULL, pointer_of((uint64_t)tracee_signal(t))) == 0;
}

/* Only the start of a call is given up on early: a call under way may yet make a child. */
static bool advance_in_call(const struct injection *in, bool is_inside, uint64_t deadline)
{
	/* Half of the time is kept for a recall and an ordinary copy. */
	const uint64_t begin_by = deadline_in(subtract_capped(deadline, clock_now()) / 2);

	if (!restart(in->thread, PTRACE_SYSCALL))
		return false;
	if (is_inside)
		tracee_wait(in->thread, deadline);
	else
		freezer_await_tracee(in->cgroup, in->thread, begin_by);
	return in->thread->state == TRACEE_STOPPED;
}

/* Even a thread that cgroup v2 has frozen comes to this stop. */
static bool advance_to_interrupt(struct tracee *t)
{
	if (ptrace(PTRACE_INTERRUPT, t->tid, NULL, NULL) != 0 || !restart(t, PTRACE_CONT))
		return false;
	tracee_wait(t, deadline_in(SECOND));
	return t->state == TRACEE_STOPPED;
}

bool injection_call(struct injection *in, struct call call, uint64_t then, uint64_t deadline,
		    long *result, pid_t *child, struct err *e)
{
	struct tracee *t = in->thread;
	struct user_regs_struct r = aimed_at(in, call, then);
	if (!then || ptrace(PTRACE_SETREGS, t->tid, NULL, &r) != 0)
		return err_set(e, EIO, "cannot take over a thread");
	for (bool is_inside = false; advance_in_call(in, is_inside, deadline);) {
		unsigned long created = 0;
		if (tracee_event(t) == PTRACE_EVENT_CLONE &&
		    ptrace(PTRACE_GETEVENTMSG, t->tid, NULL, &created) == 0)
			*child = (pid_t)created;
		if (t->status != (SIGTRAP | 0x80))
			continue;
		is_inside = !is_inside;
		if (!is_inside && ptrace(PTRACE_GETREGS, t->tid, NULL, &r) == 0 &&
		    !will_restart(&r)) {
			*result = (long)r.rax;
			return true;
		}
	}
	return err_set(e, ERR_NO_ANSWER,
		       freezer_of(in->cgroup) != FREEZER_NONE
			       ? "its cgroup is frozen"
			       : "a system call that it made for us did not return");
}

void injection_recall(struct injection *in)
{
	if (in->thread->state == TRACEE_RUNNING &&
	    ptrace(PTRACE_INTERRUPT, in->thread->tid, NULL, NULL) == 0)
		tracee_wait(in->thread, deadline_in(RECALL_TIME));
}

void injection_release(struct injection *in)
{
	/*
	 * Once the thread is back in its first kind of stop, the kernel restarts its system call as
	 * if nothing had happened. The mask is restored before the registers: until those are
	 * restored, the resume frame can still restore the mask if we die.
	 */
	if (in->resume && in->thread->state == TRACEE_STOPPED && aim_at_resume(in) &&
	    advance_to_interrupt(in->thread) && set_mask(in, in->signal_mask) &&
	    ptrace(PTRACE_SETREGS, in->thread->tid, NULL, &in->registers) == 0)
		ignore_result(
			io_write_at(in->mem, in->low, buf_span(&in->saved_stack), ERR_IGNORED));
	buf_release(&in->saved_stack);
	in->resume = 0;
}
