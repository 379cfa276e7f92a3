/* Asking the examiner for the stacks of a process's threads. */
#pragma once

#include "analysis/examiner/process.h"

struct stack_frame {
	uint64_t pc;
	uint8_t flags; /* of enum frame_flag */
	/* If above 0, this and the frames after it, so many in all, occur so many times. */
	uint32_t cycle_len, cycle_count;
	struct span function; /* in the stack's `answer`; empty if it is not known */
};

struct stack {
	struct buf answer;
	struct stack_frame frames[STACK_FRAMES_MAX];
	size_t len;
	bool is_cut; /* it ends before the thread's first function */
	struct handled_fault fault;
};

void stack_release(struct stack *s);
/* Makes `s` the stack of a thread that could not be unwound: its pc alone. */
void stack_set_to_pc(struct stack *s, const struct arch *arch, const struct registers *registers);

struct stack_start {
	const struct arch *arch;
	const struct registers *registers;
	enum stack_source source;
	struct span top; /* what we have at hand, from the stack pointer up */
};

/* Replaces `out`. Trust nothing in it more than the process. */
MUST_USE bool examiner_unwind(struct examiner *x, const struct stack_start *start,
			      struct budget *budget, struct stack *out, struct err *e);
