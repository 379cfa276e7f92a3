/* Asking the examiner for the stacks of a process's threads, and for what one of them threw. */
#pragma once

#include "analysis/examiner/frames.h"

/* The spans point into `answer`. Trust nothing in it more than the process. */
struct stack {
	struct buf answer;
	struct span gaps; /* a line for each */
	VEC(struct stack_frame) frames;
	bool is_cut; /* it ends before the thread's first function */
	struct handled_fault fault;
	/* What the runtime says of the thread: */
	struct span name, state;
	struct stack_wait wait;
};

void stack_release(struct stack *s);
/* Makes `s` the stack of a thread that could not be unwound: its pc alone. */
void stack_set_to_pc(struct stack *s, const struct arch *arch, const struct registers *registers);

struct stack_start {
	const struct arch *arch;
	const struct registers *registers;
	enum stack_source source;
	struct span top;	/* what we have at hand, from the stack pointer up */
	pid_t tid;		/* in the process's own namespace */
	uint64_t fault_address; /* of the signal that it got; or 0 */
};

/* Replaces `out`. */
MUST_USE bool examiner_unwind(struct examiner *x, const struct stack_start *start,
			      struct budget *budget, struct stack *out, struct err *e);

/* The spans point into `answer`. `language` is LANGUAGE_NATIVE if nothing was thrown. */
struct found_exception {
	struct buf answer;
	struct span gaps;
	enum language language;
	struct span type, message;
	struct stack_frame place;
	uint32_t column;
	uint64_t task_id;
	bool place_is_heuristic, message_is_heuristic;
};

void found_exception_release(struct found_exception *found);
/* `start` is of the thread that got the signal. */
MUST_USE bool examiner_find_exception(struct examiner *x, const struct stack_start *start,
				      struct budget *budget, struct found_exception *out,
				      struct err *e);
