/* Source lines and inlined functions, from DWARF. protocol.h has the answer's form. */
#pragma once

#include "analysis/sandboxed/elf_file.h"

/* Any of the three files may be NULL. */
void lines_answer(Elf *binary, Elf *debug, Elf *shared_debug, struct cursor offsets,
		  struct buf *answer);
