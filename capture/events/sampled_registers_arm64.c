#include <asm/perf_regs.h>

#include "capture/events/sampled_registers.h"

/* A sample has them in the order of NT_PRSTATUS. */
uint64_t sampled_register_mask(void)
{
	return (UINT64_C(1) << (PERF_REG_ARM64_PC + 1)) - 1;
}

void sampled_registers_read(struct cursor *c, struct registers *out)
{
	for (size_t slot = 0; slot <= PERF_REG_ARM64_PC; slot++)
		out->slots[slot] = cursor_le(c, 8);
}

uint64_t sampled_sp_and_pc_mask(void)
{
	return UINT64_C(1) << PERF_REG_ARM64_SP | UINT64_C(1) << PERF_REG_ARM64_PC;
}
