#include "capture/trace/inject.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/sys/clock.h"
#include "capture/trace/filter.h"
#include "capture/trace/freezer.h"

enum { FRAMES_MAX_USED = 6 };
#define STACK_USED (frame_format.state_max + (FRAMES_MAX_USED + 1) * frame_format.frame_size)
/* Room beneath our frames, for a signal handler that runs if we die. */
#define STACK_SPARE (16 * KIB)
#define SEARCH_MAX (64 * MIB)
#define RECALL_TIME (100 * MILLISECOND)

static bool get_registers(pid_t tid, struct user_regs_struct *r)
{
	struct iovec vector = { r, sizeof *r };

	return ptrace(PTRACE_GETREGSET, tid, pointer_of(NT_PRSTATUS), &vector) == 0 &&
	       vector.iov_len == sizeof *r;
}

static bool set_registers(pid_t tid, struct user_regs_struct r)
{
	return ptrace(PTRACE_SETREGSET, tid, pointer_of(NT_PRSTATUS),
		      &(struct iovec){ &r, sizeof r }) == 0;
}

static uint64_t register_in(const struct user_regs_struct *r, size_t slot)
{
	return span_le(SPAN(r, sizeof *r), slot * sizeof(uint64_t), sizeof(uint64_t));
}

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
		g->call = g->call ? g->call : search(buf_span(&text), at, frame_format.call_code);
		g->sigreturn = g->sigreturn
				       ? g->sigreturn
				       : search(buf_span(&text), at, frame_format.sigreturn_code);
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
	const struct mapping *vdso = mappings_find_vdso(memory->mappings);
	if (vdso)
		search_mapping(memory, vdso, &g);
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

/* The kernel aborts a restartable sequence only if it sees the thread's own pc inside it. */
static bool is_in_rseq(pid_t tid, int mem, uint64_t pc)
{
	/* PTRACE_GET_RSEQ_CONFIGURATION is in Linux 5.13, whose headers we cannot count on. */
	enum { GET_RSEQ = 0x420f };
	struct {
		uint64_t address;
		uint32_t size, signature, flags, padding;
	} rseq = { 0 };
	const struct reader memory = reader_of_fd(&mem);
	uint64_t section = 0, start = 0, len = 0;
	if (syscall(SYS_ptrace, GET_RSEQ, tid, sizeof rseq, &rseq) < 0)
		return true;
	return rseq.address && reader_le(memory, rseq.address + 8, 8, &section) && section &&
	       reader_le(memory, section + 8, 8, &start) &&
	       reader_le(memory, section + 16, 8, &len) && pc - start < len;
}

/* Rules out a coroutine's stack in the heap, which may have another stack right beneath it. */
static bool is_on_real_stack(uint64_t sp, uint64_t thread_pointer, const struct mappings *all)
{
	const struct mapping *m = mappings_find(all, sp);
	if (!m || !(m->access & PF_W) || !mapping_is_anonymous(m) ||
	    sp - m->start < RED_ZONE + STACK_USED + STACK_SPARE)
		return false;
	const bool is_guarded = m > all->items && m[-1].end == m->start && m[-1].access == 0;
	return strcmp(m->path, "[stack]") == 0 ||
	       (is_guarded && thread_pointer > sp && thread_pointer < m->end &&
		thread_pointer - sp < MIB);
}

bool injection_suits(const struct tracee *t, const struct mappings *mappings, int mem)
{
	const struct arch *arch = arch_native();
	struct user_regs_struct r;

	return t->state == TRACEE_STOPPED && t->status == (PTRACE_EVENT_STOP << 8 | SIGTRAP) &&
	       get_registers(t->tid, &r) &&
	       is_on_real_stack(register_in(&r, arch->sp_slot), frames_thread_pointer(t->tid, &r),
				mappings) &&
	       frames_can_restore(t->tid, &r, mem) &&
	       (frames_thread_is_in_call(&r, mem) ||
		!is_in_rseq(t->tid, mem, register_in(&r, arch->pc_slot)));
}

bool injection_may_call(const struct injection *in, struct call call)
{
	struct seccomp_data data = {
		.nr = (int)call.number,
		.arch = arch_native()->seccomp_arch,
		.instruction_pointer =
			call.number == SYS_rt_sigreturn
				? in->basis.gadgets.sigreturn + frame_format.sigreturn_code.len
				: in->basis.gadgets.call + frame_format.call_len
	};
	memcpy(data.args, call.arguments, sizeof call.arguments);
	return !calls_are_dispatched(in->thread->tid) && filters_allow(in->thread->tid, &data);
}

static uint64_t write_frame(struct injection *in, const struct user_regs_struct *r, uint64_t mask)
{
	SCOPED(buf) bytes = { 0 };

	frames_format(&bytes, &in->basis, r, mask);
	const uint64_t frame = in->lowest_frame - frame_format.frame_size;
	if (frame < in->low || bytes.failed ||
	    !io_write_at(in->mem, frame, buf_span(&bytes), ERR_IGNORED))
		return 0;
	return in->lowest_frame = frame;
}

uint64_t injection_add_frame(struct injection *in, struct call call, uint64_t then)
{
	const struct user_regs_struct r = frames_calling(&in->basis, call, then);
	return then ? write_frame(in, &r, UINT64_MAX) : 0;
}

uint64_t injection_argument_of(uint64_t frame)
{
	return frame + frame_format.argument_at;
}

static bool write_resume_frame(struct injection *in, struct err *e)
{
	struct frame_basis *b = &in->basis;
	const struct user_regs_struct r = frames_resuming(b, in->mem);
	const uint64_t top = register_in(&r, arch_native()->sp_slot) - RED_ZONE;

	in->low = top - STACK_USED;
	if (!frames_read_vector_state(in->thread->tid, &b->vector_state))
		return err_set(e, EIO, "cannot read its vector registers");
	if (!reader_add(reader_of_fd(&in->mem), in->low, STACK_USED, &in->saved_stack, e))
		return false;
	const struct span apart = span_slice(buf_span(&b->vector_state), 0, frame_format.state_max);
	b->vector_state_at = round_down(top - apart.len, 64);
	in->lowest_frame = in->scratch = b->vector_state_at - 16;
	if (!io_write_at(in->mem, b->vector_state_at, apart, e))
		return false;
	in->resume = write_frame(in, &r, in->signal_mask);
	return in->resume || err_set(e, EIO, "cannot write to its stack");
}

/* Makes the thread safe to abandon: if it runs, it goes straight back to what it was doing. */
static bool aim_at_resume(const struct injection *in)
{
	return set_registers(in->thread->tid, frames_entering(&in->basis, in->resume));
}

static bool set_mask(const struct injection *in, uint64_t mask)
{
	return ptrace(PTRACE_SETSIGMASK, in->thread->tid, pointer_of(sizeof mask), &mask) == 0;
}

bool injection_begin(struct injection *in, struct err *e)
{
	const pid_t tid = in->thread->tid;
	if (!has_code(in->mem, in->basis.gadgets.call, frame_format.call_code) ||
	    !has_code(in->mem, in->basis.gadgets.sigreturn, frame_format.sigreturn_code))
		return err_set(e, ESTALE, "its code has changed");
	/* Without TRACESYSGOOD, our death at a system call stop would send it a real SIGTRAP. */
	if (!get_registers(tid, &in->basis.registers) ||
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

static bool asks_for_restart(long result)
{
	return result >= RESTART_BLOCK && result <= RESTART_SYS;
}

bool injection_call(struct injection *in, struct call call, uint64_t then, uint64_t deadline,
		    long *result, pid_t *child, struct err *e)
{
	struct tracee *t = in->thread;
	struct user_regs_struct r = frames_calling(&in->basis, call, then);
	if (!then || !set_registers(t->tid, r))
		return err_set(e, EIO, "cannot take over a thread");
	for (bool is_inside = false; advance_in_call(in, is_inside, deadline);) {
		unsigned long created = 0;
		if (tracee_event(t) == PTRACE_EVENT_CLONE &&
		    ptrace(PTRACE_GETEVENTMSG, t->tid, NULL, &created) == 0)
			*child = (pid_t)created;
		if (t->status != (SIGTRAP | 0x80))
			continue;
		is_inside = !is_inside;
		if (!is_inside && get_registers(t->tid, &r) &&
		    !asks_for_restart(frames_result(&r))) {
			*result = frames_result(&r);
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
	    set_registers(in->thread->tid, in->basis.registers))
		ignore_result(
			io_write_at(in->mem, in->low, buf_span(&in->saved_stack), ERR_IGNORED));
	buf_release(&in->basis.vector_state);
	buf_release(&in->saved_stack);
	in->resume = 0;
}
