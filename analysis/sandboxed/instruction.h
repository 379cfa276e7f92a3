/* Decodes an instruction of any processor. */
#pragma once

#include "analysis/sandboxed/decoders.h"

/* False for an instruction that is cut short, or of an encoding that we do not know. */
MUST_USE bool instruction_decode(struct code code, struct instruction *out);
/* A quick test. If it is false, the code has no direct call of `target`. */
bool instructions_may_call(struct code code, uint64_t target);
