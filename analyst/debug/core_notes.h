/* Changing the notes of the extracted copy of a core, so that a debugger reads it rightly. */
#pragma once

#include "base/err.h"
#include "bundle/elf/arch.h"

/* What the auxiliary vector would say of the program, had the kernel started it. */
struct program_place {
	uint64_t entry; /* 0 if it is not known */
	uint64_t segments, segment_count;
	uint64_t start, end;
};

/*
 * For the file "core" in `folder`. It blanks the control characters in the process's name and
 * arguments, which a debugger prints; moves AMD's vector registers to where gdb looks; and if the
 * kernel started the loader, has the auxiliary vector describe the program.
 */
/* It also sets `*arch`, if the core can be parsed. */
MUST_USE bool core_notes_adapt(int folder, const struct program_place *program,
			       const struct arch **arch, struct err *e);
