/*
 * Finding the instructions at which a function's calls end. `elf` may be NULL. protocol.h has the
 * answers' form.
 *
 * A breakpoint in data, or in the middle of an instruction, would corrupt the process. So we follow
 * the flow of control from the function's entry, and never guess where an instruction begins.
 */
#pragma once

#include "analysis/sandboxed/elf_file.h"

void function_answer_code(Elf *elf, uint64_t offset, struct buf *answer);
void function_answer_return_site(Elf *elf, uint64_t offset, struct buf *answer);
