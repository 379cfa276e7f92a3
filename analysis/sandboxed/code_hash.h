/* Telling one place in stripped code from another, in a way that outlasts a rebuild. */
#pragma once

#include "analysis/sandboxed/subject.h"

/*
 * A hash of the instructions that lead to the one at `address`, and of a few after it, without
 * their addresses and numbers, but with the start of each string that they name. 0 if the unwind
 * tables do not show where an instruction begins.
 */
uint64_t code_hash_at(const struct subject *s, struct subject_module *m, uint64_t address);
