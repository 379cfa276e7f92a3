/* The sections and symbols of one ELF file. `elf` may be NULL. protocol.h has the answers' form. */
#pragma once

#include "analysis/sandboxed/elf_file.h"

void object_answer_debug_links(Elf *elf, struct buf *answer);
void object_answer_symbol(Elf *elf, struct span name, struct buf *answer);
