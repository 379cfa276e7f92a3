/*
 * The length of a machine instruction, and where it passes control. Each processor has a file that
 * implements this.
 */
#pragma once

#include "base/data/span.h"
#include "bundle/elf/function.h"

enum { INSTRUCTION_LEN_MAX = 15 };

enum flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_INDIRECT_CALL,
	FLOW_BRANCH, /* to the target, or to the next instruction */
	FLOW_JUMP,
	FLOW_INDIRECT_JUMP,
	FLOW_RETURN,
	FLOW_TRAP,
};

struct instruction {
	uint64_t next;	 /* the address just after it */
	uint64_t target; /* of a direct call, branch or jump */
	enum flow flow;
	enum breakpoint_safety safety;
};

/* The bytes from `address` on, in a program whose pointers have `word` bytes. */
struct code {
	struct span bytes;
	uint64_t address;
	size_t word;
};

/* False for an instruction that is cut short, or of an encoding that we do not know. */
MUST_USE bool instruction_decode(struct code code, struct instruction *out);
/* A quick test. If it is false, the code has no direct call of `target`. */
bool instructions_may_call(struct code code, uint64_t target);
