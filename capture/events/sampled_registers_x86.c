#include <asm/perf_regs.h>

#include "capture/events/sampled_registers.h"

/* In the order of their bits in the mask, each with its slot in NT_PRSTATUS. */
static const struct {
	uint8_t bit, slot;
} sampled[] = {
	{ PERF_REG_X86_AX, 10 }, { PERF_REG_X86_BX, 5 },  { PERF_REG_X86_CX, 11 },
	{ PERF_REG_X86_DX, 12 }, { PERF_REG_X86_SI, 13 }, { PERF_REG_X86_DI, 14 },
	{ PERF_REG_X86_BP, 4 },	 { PERF_REG_X86_SP, 19 }, { PERF_REG_X86_IP, 16 },
	{ PERF_REG_X86_R8, 9 },	 { PERF_REG_X86_R9, 8 },  { PERF_REG_X86_R10, 7 },
	{ PERF_REG_X86_R11, 6 }, { PERF_REG_X86_R12, 3 }, { PERF_REG_X86_R13, 2 },
	{ PERF_REG_X86_R14, 1 }, { PERF_REG_X86_R15, 0 },
};

uint64_t sampled_register_mask(void)
{
	uint64_t mask = 0;

	ARRAY_EACH(each, sampled)
		mask |= UINT64_C(1) << each->bit;
	return mask;
}

void sampled_registers_read(struct cursor *c, struct registers *out)
{
	ARRAY_EACH(each, sampled)
		out->slots[each->slot] = cursor_le(c, 8);
}

uint64_t sampled_sp_and_pc_mask(void)
{
	return UINT64_C(1) << PERF_REG_X86_SP | UINT64_C(1) << PERF_REG_X86_IP;
}
