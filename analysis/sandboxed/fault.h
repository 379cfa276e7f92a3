/* What a faulting instruction and its pointer look like. */
#pragma once

#include "analysis/sandboxed/subject.h"

enum refused_instruction fault_instruction(struct subject *s, const struct registers *at_fault);
/* `address` is 0 if the kernel gave none, as for a pointer that no process could use. */
enum bad_pointer fault_pointer(struct subject *s, const struct registers *at_fault,
			       uint64_t address);
