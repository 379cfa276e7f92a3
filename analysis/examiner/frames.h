/* The parts that the examiner's answers about stacks have in common. Texts borrow the answer. */
#pragma once

#include "analysis/examiner/process.h"
#include "bundle/evidence/thread.h"

struct stack_frame {
	uint64_t pc;
	uint8_t flags; /* of enum frame_flag */
	/* If above 0, this and the frames after it, so many calls in all, occur so many times. */
	uint32_t cycle_len, cycle_count;
	enum language language;
	struct span function, file; /* empty if it is not known */
	uint32_t line;
};

struct stack_wait {
	enum wait_kind kind;
	uint64_t lock;
	uint32_t holder_tid;
	struct span type;
};

/* A value that makes no sense is an overrun. */

enum language answer_take_language(struct cursor *c);
struct span answer_take_name(struct cursor *c);
struct stack_frame answer_take_frame(struct cursor *c);
/* One of a stack's frames, which has a cycle too. */
struct stack_frame answer_take_stack_frame(struct cursor *c);
struct stack_wait answer_take_wait(struct cursor *c);
