#include <elf.h>
#include <sys/syscall.h>

#include "base/data/reader.h"
#include "capture/trace/register_set.h"
#include "capture/trace/signal_frames.h"
#include "capture/trace/xsave_x86.h"

enum { FRAME_SIZE = 448, CONTEXT_AT = 48, CONTEXT_RDI = 8, SYSCALL_LEN = 2 };

static const uint8_t call_code[] = { 0x0f, 0x05, 0xc3 };
/* Without the prefix that glibc and musl give it, this is "mov $15, %eax; syscall". */
static const uint8_t sigreturn_code[] = { 0xc7, 0xc0, SYS_rt_sigreturn, 0, 0, 0, 0x0f, 0x05 };

const struct frame_format frame_format = { { call_code, sizeof call_code },
					   { sigreturn_code, sizeof sigreturn_code },
					   SYSCALL_LEN,
					   FRAME_SIZE,
					   CONTEXT_AT + CONTEXT_RDI * sizeof(uint64_t),
					   XSAVE_MAX_SIZE };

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
		uint8_t found[sizeof code];
		if (is_in_restart &&
		    reader_read(reader_of_fd(&mem), r->rip - sizeof code, found, sizeof found,
				ERR_IGNORED) &&
		    memcmp(found, code, sizeof code) == 0)
			return *number;
	}
	return -1;
}

bool frames_can_restore(pid_t tid, const struct user_regs_struct *r, int mem)
{
	enum { USER_CODE_64 = 0x33, SHADOW_STACK_SET = 0x204 };
	SCOPED(buf) shadow = { 0 };

	return r->cs == USER_CODE_64 && original_call(r, mem) >= 0 &&
	       !register_set_read(tid, SHADOW_STACK_SET, 8, &shadow) && !shadow.failed;
}

bool frames_thread_is_in_call(const struct user_regs_struct *r, int mem)
{
	(void)mem;
	return (long)r->orig_rax >= 0;
}

uint64_t frames_thread_pointer(pid_t tid, const struct user_regs_struct *r)
{
	(void)tid;
	return r->fs_base;
}

long frames_result(const struct user_regs_struct *r)
{
	return (long)r->rax;
}

/*
 * Reads the vector state in a signal frame's layout. The kernel drops it unless its size and magic
 * words are right.
 */
bool frames_read_vector_state(pid_t tid, struct buf *state)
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

void frames_format(struct buf *out, const struct frame_basis *b, const struct user_regs_struct *r,
		   uint64_t mask)
{
	enum { HAS_XSAVE_AND_SS = 7 };
	/* The zeros before the context leave the thread's sigaltstack as it is. */
	const uint64_t words[FRAME_SIZE / 8] = {
		b->gadgets.sigreturn,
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
		[CONTEXT_AT / 8 + 23] = b->vector_state_at,
		[CONTEXT_AT / 8 + 32] = mask,
	};
	buf_add(out, SPAN_OF_ARRAY(words));
}

struct user_regs_struct frames_resuming(const struct frame_basis *b, int mem)
{
	struct user_regs_struct r = b->registers;

	if (will_restart(&r)) {
		r.rax = (uint64_t)original_call(&r, mem);
		r.rip -= SYSCALL_LEN;
	}
	return r;
}

struct user_regs_struct frames_calling(const struct frame_basis *b, struct call call, uint64_t then)
{
	enum { FLAG_TRAP = 1 << 8 };
	struct user_regs_struct r = b->registers;
	r.orig_rax = UINT64_MAX; /* so that the kernel restarts nothing */
	r.eflags &= ~(uint64_t)FLAG_TRAP;
	r.rip = b->gadgets.call;
	r.rsp = then;
	r.rax = (uint64_t)call.number;
	r.rdi = call.arguments[0];
	r.rsi = call.arguments[1];
	r.rdx = call.arguments[2];
	r.r10 = call.arguments[3];
	r.r8 = r.r9 = 0;
	return r;
}

/* rt_sigreturn expects that its own address has been popped from the frame. */
struct user_regs_struct frames_entering(const struct frame_basis *b, uint64_t frame)
{
	struct user_regs_struct r = frames_calling(b, (struct call){ 0 }, frame + sizeof(uint64_t));

	r.rip = b->gadgets.sigreturn;
	return r;
}
