/* The length of a machine instruction and where it passes control, from each processor's decoder.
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

/* What an instruction does to the stack pointer, apart from a call or a return. */
struct stack_effect {
	int64_t change;
	bool is_unknown; /* it sets the stack pointer in some other way */
	bool moves_fp;	 /* it pushes or pops the frame pointer */
};

struct instruction {
	uint64_t next;	 /* the address just after it */
	uint64_t target; /* of a direct call, branch or jump */
	uint64_t data; /* the address that it takes, if that is given relative to itself; else 0 */
	enum flow flow;
	enum breakpoint_safety safety;
	struct stack_effect stack;
	uint32_t operation; /* the same for the same instruction, whatever its numbers; 0 for
			       padding */
};

/* The bytes from `address` on, in a program whose pointers have `word` bytes. */
struct code {
	struct span bytes;
	uint64_t address;
	size_t word;
	uint16_t machine; /* as ELF numbers it */
};

MUST_USE bool x86_decode(struct code code, struct instruction *out);
bool x86_may_call(struct code code, uint64_t target);
MUST_USE bool arm64_decode(struct code code, struct instruction *out);
