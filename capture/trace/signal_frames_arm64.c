#include <elf.h>
#include <sys/syscall.h>

#include "base/data/reader.h"
#include "capture/trace/call.h"
#include "capture/trace/register_set.h"
#include "capture/trace/signal_frames.h"

enum { MASK_AT = 168, REGISTERS_AT = 312, RECORDS_AT = 592 };
enum { VECTOR_MAGIC = 0x46508001, VECTOR_SIZE = 528, VECTOR_REGISTERS_SIZE = 512 };
enum { NUMBER = 8, LINK = 30, INSTRUCTION_LEN = 4 };
#define SVC UINT32_C(0xd4000001)

/* "svc 0; ret", and "mov x8, SYS_rt_sigreturn; svc 0", which the vdso has. */
static const uint8_t call_code[] = { 0x01, 0x00, 0x00, 0xd4, 0xc0, 0x03, 0x5f, 0xd6 };
static const uint8_t sigreturn_code[] = { 0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4 };

const struct frame_format frame_format = { { call_code, sizeof call_code },
					   { sigreturn_code, sizeof sigreturn_code },
					   INSTRUCTION_LEN,
					   RECORDS_AT + VECTOR_SIZE + 16,
					   REGISTERS_AT };

/* The kernel has put a thread whose call is to be repeated back at that call. */
bool frames_thread_is_in_call(const struct user_regs_struct *r, int mem)
{
	uint64_t around = 0;

	return reader_le(reader_of_fd(&mem), r->pc - INSTRUCTION_LEN, sizeof around, &around) &&
	       ((uint32_t)around == SVC || around >> 32 == SVC);
}

/* A field of a register set; 0 if the processor lacks that set. */
static uint64_t field_of(pid_t tid, uint32_t type, size_t size, size_t at, size_t width)
{
	SCOPED(buf) set = { 0 };

	return register_set_read(tid, type, size, &set) ? span_le(buf_span(&set), at, width) : 0;
}

/*
 * Our frames have only the first 128 bits of each vector, which is all that outlasts a system call.
 * They lack SME's array and the guarded control stack, and rt_sigreturn ends a call's restart.
 */
bool frames_can_restore(pid_t tid, const struct user_regs_struct *r, int mem)
{
	enum { SET_ARRAY = 0x40c, SET_CONTROL_STACK = 0x410, HEADER_SIZE = 16, FLAGS_AT = 12 };
	const bool has_long_vectors = field_of(tid, NT_ARM_SVE, HEADER_SIZE, FLAGS_AT, 2) & 1;

	return r->regs[NUMBER] != SYS_restart_syscall &&
	       (!has_long_vectors || frames_thread_is_in_call(r, mem)) &&
	       field_of(tid, SET_ARRAY, HEADER_SIZE, 0, 4) <= HEADER_SIZE &&
	       field_of(tid, SET_CONTROL_STACK, 24, 0, 8) == 0;
}

uint64_t frames_thread_pointer(pid_t tid, const struct user_regs_struct *r)
{
	(void)r;
	return thread_control_block(tid);
}

long frames_result(const struct user_regs_struct *r)
{
	return (long)r->regs[0];
}

/* A frame has the status and control words before the registers, and ptrace after them. */
bool frames_read_vector_state(pid_t tid, struct buf *state)
{
	SCOPED(buf) set = { 0 };

	if (!register_set_read(tid, NT_PRFPREG, VECTOR_SIZE, &set))
		return false;
	buf_add_le(state, VECTOR_MAGIC, 4);
	buf_add_le(state, VECTOR_SIZE, 4);
	buf_add(state, span_slice(buf_span(&set), VECTOR_REGISTERS_SIZE, 8));
	buf_add(state, span_slice(buf_span(&set), 0, VECTOR_REGISTERS_SIZE));
	return !state->failed && state->len == VECTOR_SIZE;
}

/* The zeros before the mask leave the thread's sigaltstack as it is. */
void frames_format(struct buf *out, const struct frame_basis *b, const struct user_regs_struct *r,
		   uint64_t mask)
{
	buf_add_zeros(out, MASK_AT);
	buf_add_le(out, mask, sizeof mask);
	buf_pad(out, REGISTERS_AT);
	buf_add(out, SPAN(r, sizeof *r));
	buf_pad(out, RECORDS_AT);
	buf_add(out, buf_span(&b->vector_state));
	buf_pad(out, frame_format.frame_size);
}

struct user_regs_struct frames_resuming(const struct frame_basis *b, int mem)
{
	(void)mem;
	return b->registers;
}

struct user_regs_struct frames_calling(const struct frame_basis *b, struct call call, uint64_t then)
{
	enum { BRANCH_TYPE = 3 << 10, SINGLE_STEP = 1 << 21 };
	struct user_regs_struct r = b->registers;

	r.pstate &= ~(unsigned long long)(BRANCH_TYPE | SINGLE_STEP);
	r.pc = b->gadgets.call;
	r.sp = then;
	r.regs[LINK] = b->gadgets.sigreturn;
	r.regs[NUMBER] = (unsigned long long)call.number;
	memcpy(r.regs, call.arguments, sizeof call.arguments);
	r.regs[4] = r.regs[5] = 0;
	return r;
}

struct user_regs_struct frames_entering(const struct frame_basis *b, uint64_t frame)
{
	struct user_regs_struct r = frames_calling(b, (struct call){ 0 }, frame);

	r.pc = b->gadgets.sigreturn;
	return r;
}
