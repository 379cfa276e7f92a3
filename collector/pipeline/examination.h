/* An image as the examiner is told of it: its modules, their files, and its pages. */
#pragma once

#include "analysis/stack/unwinding.h"
#include "collector/pipeline/image.h"

/* It points into itself, so it must not be moved. */
struct examination {
	struct examiner *examiner;
	struct image *image;
	struct evidence *evidence;
	uint64_t time_ns; /* for all the stacks of one unwinding */
	struct examined_process process;
	struct examiner file_examiner; /* finds debug files while the other waits for them */
};

void examination_release(struct examination *x);

/* The caller has set the first four members. A failure is a gap. */
void examination_begin(struct examination *x, const struct arch *arch);
/*
 * Starts `out`. The examiner gets its pages through the saved pages, and so from their source for
 * as long as there is one.
 */
void examination_unwind(struct examination *x, enum gap_subject subject, struct unwinding *out);
