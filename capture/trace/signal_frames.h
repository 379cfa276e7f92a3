/* The part of an injection that each processor has a file for. Only inject.c needs it. */
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include "base/data/buf.h"

/* Two instruction sequences that the process already has. */
struct gadgets {
	uint64_t call, sigreturn;
};

struct call {
	long number;
	uint64_t arguments[4];
};

/* What the kernel leaves as the result of a call that it will restart. */
enum { RESTART_SYS = -512, RESTART_NO_INTR = -513, RESTART_NO_HAND = -514, RESTART_BLOCK = -516 };

struct frame_format {
	struct span call_code;	    /* a system call, and a return */
	struct span sigreturn_code; /* ends with its system call */
	size_t call_len;	    /* of the instruction of a system call */
	size_t frame_size;
	size_t argument_at; /* in a frame: the first argument of its call */
	size_t state_max;   /* of the vector state, if that lies apart from the frames; else 0 */
};

extern const struct frame_format frame_format;

/* What all frames of one injection are made from. */
struct frame_basis {
	struct gadgets gadgets;
	struct user_regs_struct registers; /* the thread's own */
	struct buf vector_state;
	uint64_t vector_state_at;
};

/* Whether frames can restore all the state of a stopped thread. `mem` is its memory. */
bool frames_can_restore(pid_t tid, const struct user_regs_struct *r, int mem);
bool frames_thread_is_in_call(const struct user_regs_struct *r, int mem);
uint64_t frames_thread_pointer(pid_t tid, const struct user_regs_struct *r);
/* The result of the call that has just returned. */
long frames_result(const struct user_regs_struct *r);

MUST_USE bool frames_read_vector_state(pid_t tid, struct buf *state);
/* Adds a frame of `frame_size` bytes that restores `r`, and sets the signal mask. */
void frames_format(struct buf *out, const struct frame_basis *b, const struct user_regs_struct *r,
		   uint64_t mask);

/* The registers with which the thread: */
/* goes on as if it had not been stopped; */
struct user_regs_struct frames_resuming(const struct frame_basis *b, int mem);
/* makes `call`, and goes on to the frame `then`; */
struct user_regs_struct frames_calling(const struct frame_basis *b, struct call call,
				       uint64_t then);
/* goes straight to that frame. */
struct user_regs_struct frames_entering(const struct frame_basis *b, uint64_t frame);
