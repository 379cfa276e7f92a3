/*
 * The system call from which a stopped thread is about to return. Each processor has a file that
 * implements this. Call these from the thread's tracer.
 */
#pragma once

#include <sys/types.h>

#include "bundle/elf/arch.h"

/*
 * Results that the kernel acts on before a thread sees them. It makes the call again, unless a
 * signal handler runs first, in which case the result is EINTR.
 */
enum {
	RESTART_UNLESS_HANDLED = -514,
	RESTART_UNLESS_HANDLER_FORBIDS = -512, /* by the lack of SA_RESTART */
};

struct system_call {
	uint64_t number;
	uint64_t arguments[6];
};

struct returning_call {
	struct system_call call;
	int64_t result;
	uint64_t pc, flags, sp; /* with which the thread goes on */
};

/* False if the thread is in no call, in one that the kernel will restart, or not 64-bit. */
MUST_USE bool call_read(pid_t tid, struct returning_call *out);
/* Puts the thread at the end of that call, in one step. */
MUST_USE bool call_write(pid_t tid, const struct returning_call *c);
/* Changes a copy of the registers as call_write changes the real ones. */
void call_set_registers(const struct returning_call *c, struct registers *registers);

/* The address of the thread's control block, if a C library has given it one; else 0. */
uint64_t thread_control_block(pid_t tid);

/*
 * Code that carries out a `struct remainder`, with the stack pointer at its first step. It may be
 * put at any address, and is a whole number of words long.
 */
struct remainder_code {
	struct span bytes;
	size_t call_end; /* the offset that follows its one system call instruction */
};

struct remainder_code remainder_code(void);
