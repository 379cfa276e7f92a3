#include "analysis/sandboxed/instruction.h"

#include <elf.h>

bool instruction_decode(struct code code, struct instruction *out)
{
	return code.machine == EM_AARCH64 ? arm64_decode(code, out) : x86_decode(code, out);
}

bool instructions_may_call(struct code code, uint64_t target)
{
	return code.machine == EM_AARCH64 || x86_may_call(code, target);
}
