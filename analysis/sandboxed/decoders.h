/* What instruction.h does, for each processor. */
#pragma once

#include "analysis/sandboxed/instruction.h"

MUST_USE bool x86_decode(struct code code, struct instruction *out);
bool x86_may_call(struct code code, uint64_t target);
MUST_USE bool arm64_decode(struct code code, struct instruction *out);
