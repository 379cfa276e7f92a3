/* The registers in a perf sample. Each processor has a file that implements this. */
#pragma once

#include "base/data/span.h"
#include "bundle/elf/arch.h"

/* The registers to ask for. */
uint64_t sampled_register_mask(void);
void sampled_registers_read(struct cursor *c, struct registers *out);
/* Asks for only the stack pointer and the pc, which a sample has in that order. */
uint64_t sampled_sp_and_pc_mask(void);
