/* MiniDebugInfo: a small debug file, compressed with xz, in a section of the binary. */
#pragma once

#include "analysis/sandboxed/elf_file.h"

struct mini_debug {
	struct buf image;
	Elf *elf;
};

void mini_debug_release(struct mini_debug *m);
/* Sets and returns `elf`. NULL if the binary has none, or it expands to more than `expanded_max`.
 */
Elf *mini_debug_open(struct mini_debug *m, Elf *binary, uint64_t expanded_max);
