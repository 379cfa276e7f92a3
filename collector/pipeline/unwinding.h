/* Having the examiner unwind the stacks of an image, and turning its answers into frames. */
#pragma once

#include "analysis/examiner/stacks.h"
#include "collector/pipeline/image.h"

struct unwinding {
	struct examiner *examiner;
	struct image *image;
	struct evidence *evidence;
	enum gap_subject subject; /* of the gaps that it records */
	struct budget budget;
	bool has_failed;
	struct stack stack; /* the latest */
};

void unwinding_release(struct unwinding *u);

/*
 * The caller has set the first four members. The examiner gets its pages through the saved pages,
 * and so from their source for as long as there is one.
 */
void unwinding_begin(struct unwinding *u, const struct arch *arch, uint64_t time_ns);
/* Sets `u->stack`. After a failure, which is a gap, this and every later stack is its pc alone. */
void unwinding_next(struct unwinding *u, const struct stack_start *start);
/* The first `depth` frames of `u->stack`, as triage readers may see them. */
struct frames unwinding_frames(const struct unwinding *u, size_t depth);
