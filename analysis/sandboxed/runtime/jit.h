/* Unwinding through code that a runtime has compiled, which is in memory and in no file. */
#pragma once

#include "analysis/sandboxed/step.h"

/* The x86-64 registers that the runtimes give a meaning, as DWARF numbers them. */
enum jit_register { JIT_RAX = 0, JIT_R9 = 9, JIT_R12 = 12, JIT_R13 = 13 };

uint64_t jit_register(const struct step *s, enum jit_register number);
uint64_t jit_fp(const struct step *s);
/* A word of the stack; 0 if it cannot be read. */
uint64_t jit_stack_word(const struct step *s, uint64_t address);
/* Moves to a caller, whose pc is a return address. */
void jit_move(struct step *s, uint64_t pc, uint64_t sp, uint64_t fp);

MUST_USE bool jit_decode(struct subject *s, uint64_t address, struct instruction *out);
bool jit_follows_call(struct subject *s, uint64_t pc);

/* How far the return address is from the sp, while a frame is being made or taken down. */
struct partial_frame {
	uint64_t depth;
	bool has_saved_fp; /* just below the return address */
};

/* Whether `pc` follows `entry` by a few plain instructions, which push less than `full_depth`. */
MUST_USE bool jit_is_in_prologue(struct subject *s, uint64_t entry, uint64_t pc,
				 uint64_t full_depth, struct partial_frame *out);
/* Whether a few plain instructions lead from `pc` to a return. */
MUST_USE bool jit_is_in_epilogue(struct subject *s, uint64_t pc, struct partial_frame *out);
void jit_leave(struct step *s, struct partial_frame frame);
