/* All stacks of a process as text, with like ones grouped, and those that matter first. */
#pragma once

#include "analysis/stack/stack_lines.h"

struct listed_stack {
	const char *heading;
	struct texts lines;
	bool has_crashed;
	/* The first that has it. Both are NULL for a stack that the process has printed. */
	const struct thread *thread;
	const struct task *task;
};

struct stack_listing {
	LIST_MEMBERS(struct listed_stack);
};

/* It belongs to `arena`. */
struct stack_listing stacks_listed(const struct evidence *ev, enum folding folding,
				   struct arena *arena);
