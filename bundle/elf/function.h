/* Where breakpoints can go in a function. Offsets are from the start of its module in memory. */
#pragma once

#include "base/macros.h"

/* Whether the kernel can run an instruction properly once a breakpoint has replaced it. */
enum breakpoint_safety {
	BREAKPOINT_UNSAFE,
	BREAKPOINT_ON_CALL, /* the kernel imitates the call, and leaves a shadow stack as it is */
	BREAKPOINT_SAFE,
};

enum { CODE_OFFSETS_MAX = 32 };

struct code_offsets {
	uint64_t items[CODE_OFFSETS_MAX];
	size_t len;
};

struct function_code {
	enum breakpoint_safety entry;
	struct code_offsets returns; /* its own return instructions */
	/* A call may also end elsewhere: after a tail call, or in code that a jump table leads to.
	 */
	bool has_other_exits;
	/* If so, some of the addresses that its calls return to. */
	struct code_offsets return_sites;
};

static inline bool code_offsets_add(struct code_offsets *all, uint64_t offset)
{
	if (all->len == CODE_OFFSETS_MAX)
		return false;
	all->items[all->len++] = offset;
	return true;
}
