/* Adding files, lines and inlined functions to stacks. */
#pragma once

#include "analysis/examiner/process.h"
#include "bundle/evidence/evidence.h"

/* `process` has the modules of `ev`, in their order. A file that defeats libdw costs only its own
 * lines. */

/* Rewrites the frames of each stack, and sets `has_debug_info` on the modules that they are in. */
void symbols_add(struct evidence *ev, struct examiner *x, const struct examined_process *process);
/*
 * A copy of one stack, in which the frames outside the C library and the like have their lines and
 * their `code_hash`. All of them together may take `time_ns`.
 */
struct frames symbols_of_stack(struct evidence *ev, const struct frames *stack, struct examiner *x,
			       const struct examined_process *process, uint64_t time_ns);
