/* Having the examiner unwind the stacks of a process, and turning its answers into frames. */
#pragma once

#include "analysis/examiner/stacks.h"
#include "bundle/evidence/evidence.h"

/* It rises when the examiner can tell more from the same core. Older bundles are then examined
 * again. */
enum { EXAMINER_VERSION = 1 };

/* So much of each stack goes to the examiner unasked, which spares most threads a round trip. */
#define STACK_TOP (16 * KIB)

struct unwinding {
	struct examiner *examiner;
	const struct examined_process *process;
	struct evidence *evidence;
	enum gap_subject subject; /* of the gaps that it records */
	struct budget budget;
	bool has_failed;
	struct stack stack; /* the latest */
};

void unwinding_release(struct unwinding *u);

/* The caller has set the members up to the budget. */
void unwinding_begin(struct unwinding *u);
/* Sets `u->stack`. After a failure, which is a gap, this and every later stack is its pc alone. */
void unwinding_next(struct unwinding *u, const struct stack_start *start);
/* The first `depth` frames of `u->stack`, as triage readers may see them. */
struct frames unwinding_frames(const struct unwinding *u, size_t depth);
