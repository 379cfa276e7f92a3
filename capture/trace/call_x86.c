#include "capture/trace/call.h"

#include <sys/ptrace.h>
#include <sys/user.h>

#include "capture/trace/peek.h"

enum { USER_CODE_64 = 0x33, SYSCALL_LEN = 2, SYSCALL_CODE = 0x050f };

static bool will_be_restarted(const struct user_regs_struct *r)
{
	enum { RESTART_LOWEST = -516 };

	return (long)r->rax >= RESTART_LOWEST && (long)r->rax <= RESTART_UNLESS_HANDLER_FORBIDS;
}

bool call_read(pid_t tid, struct returning_call *out)
{
	struct user_regs_struct r;
	uint64_t code = 0;

	/* The instruction leaves its return address in rcx. "int $0x80" has other call numbers. */
	if (ptrace(PTRACE_GETREGS, tid, NULL, &r) != 0 || r.cs != USER_CODE_64 ||
	    (long)r.orig_rax < 0 || r.rcx != r.rip || will_be_restarted(&r) ||
	    !reader_le(peek_reader(&tid), r.rip - SYSCALL_LEN, SYSCALL_LEN, &code) ||
	    code != SYSCALL_CODE)
		return false;
	*out = (struct returning_call){ { r.orig_rax, { r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9 } },
					(int64_t)r.rax,
					r.rip,
					r.eflags,
					r.rsp };
	return true;
}

void call_set_registers(const struct returning_call *c, struct registers *registers)
{
	struct user_regs_struct r;

	memcpy(&r, registers, sizeof r);
	r.orig_rax = c->call.number;
	r.rdi = c->call.arguments[0];
	r.rsi = c->call.arguments[1];
	r.rdx = c->call.arguments[2];
	r.r10 = c->call.arguments[3];
	r.r8 = c->call.arguments[4];
	r.r9 = c->call.arguments[5];
	r.rax = (uint64_t)c->result;
	r.rip = r.rcx = c->pc;
	r.eflags = r.r11 = c->flags;
	r.rsp = c->sp;
	memcpy(registers, &r, sizeof r);
}

bool call_write(pid_t tid, const struct returning_call *c)
{
	struct registers registers;

	if (ptrace(PTRACE_GETREGS, tid, NULL, &registers) != 0)
		return false;
	call_set_registers(c, &registers);
	return ptrace(PTRACE_SETREGS, tid, NULL, &registers) == 0;
}

uint64_t thread_control_block(pid_t tid)
{
	struct user_regs_struct r;
	uint64_t self = 0;

	/* The ABI has the block begin with its own address. Go's thread pointer has no such word.
	 */
	const bool is_block = ptrace(PTRACE_GETREGS, tid, NULL, &r) == 0 &&
			      reader_le(peek_reader(&tid), r.fs_base, sizeof self, &self) &&
			      self == r.fs_base;
	return is_block ? self : 0;
}

/*
 * The code pops the members of each `struct step`, and then those of the `struct returning_call`,
 * so a signal handler overwrites only what has been used. It ends with a jump, since a return would
 * not match a shadow stack. This program never runs it.
 */
__asm__(".pushsection .rodata\n"
	".macro pop_call\n"
	".irp register, rax, rdi, rsi, rdx, r10, r8, r9\n"
	"	pop %\\register\n"
	".endr\n"
	".endm\n"
	".balign 8\n"
	"remainder_code_start:\n"
	"	pop_call\n"
	"	syscall\n"
	"remainder_code_call_end:\n"
	"	pop %rcx\n" /* tally */
	"	test %rax, %rax\n"
	"	jle 1f\n"
	"	add %eax, (%rcx)\n"
	"1:	pop %rcx\n" /* expected */
	"	pop %rdx\n" /* check.address */
	"	pop %rsi\n" /* check.mask */
	"	pop %rdi\n" /* check.value */
	"	pop %r8\n"  /* original */
	"	cmp %rax, %rcx\n"
	"	jne 2f\n"
	"	and (%rdx), %rsi\n"
	"	cmp %rsi, %rdi\n"
	"	je remainder_code_start\n"
	"2:	mov %r8, %rsp\n"
	"	pop_call\n"
	"	pop %rax\n" /* result */
	"	pop %rcx\n" /* pc */
	"	mov (%rsp), %r11\n"
	"	popfq\n"
	"	pop %rsp\n"
	"	notrack jmp *%rcx\n"
	".balign 8, 0xcc\n"
	"remainder_code_end:\n"
	".purgem pop_call\n"
	".popsection");

struct remainder_code remainder_code(void)
{
	extern const uint8_t remainder_code_start[], remainder_code_call_end[],
		remainder_code_end[];
	const uintptr_t start = (uintptr_t)remainder_code_start;

	return (struct remainder_code){ { remainder_code_start,
					  (uintptr_t)remainder_code_end - start },
					(uintptr_t)remainder_code_call_end - start };
}
