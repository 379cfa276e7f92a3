/* Writing a job's bundle. job_finish is here too. */
#pragma once

#include "collector/pipeline/job.h"

/* A core to be written: either a plan, or `size` bytes of a source. */
struct core_content {
	struct plan *plan;
	struct source source; /* with a plan, this is optional and has its stored bytes */
	uint64_t size;
	const struct extents *extents; /* optional */
};

/* The job's file, growing within the limits of where it is. */
struct sink seal_sink(struct job *j);

/*
 * Writes the memory part, and lets the process go as soon as its core has been read. After a
 * failure the part is dropped, and the process is still held if it was.
 */
MUST_USE bool seal_memory(struct job *j, const struct core_content *core, struct err *e);
/* Discards the memory part that was just written. */
MUST_USE bool seal_take_back(struct job *j, struct err *e);
