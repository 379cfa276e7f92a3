/* An image as the examiner is told of it: its modules, their files, and its pages. */
#pragma once

#include "analysis/stack/unwinding.h"
#include "collector/pipeline/image.h"

/* How the examiner gets a page that is not saved, while the saved pages have a source. */
enum page_use {
	PAGES_PASSED_ON,
	PAGES_TO_COPY,	/* it is added to the image's `followed`, since the source will go away */
	PAGES_CHANGING, /* the process is running, so even a saved page is read anew */
};

/* It points into itself, so it must not be moved. */
struct examination {
	struct examiner *examiner;
	struct image *image;
	struct evidence *evidence;
	uint64_t time_ns; /* for all the stacks of one unwinding */
	enum page_use pages;
	struct examined_process process;
	struct examiner file_examiner; /* finds debug files while the other waits for them */
};

void examination_release(struct examination *x);

/* The caller has set the first four members. A failure is a gap. */
void examination_begin(struct examination *x, const struct arch *arch);
/* Starts `out`. Its answers go into its own `evidence`, if the caller has set that. */
void examination_unwind(struct examination *x, enum gap_subject subject, struct unwinding *out);
