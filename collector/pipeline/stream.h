/* A core that arrives through a pipe, and can be read only once. */
#pragma once

#include "collector/pipeline/job.h"

/* A header can claim any size, and a short stream is padded to it. */
#define STREAM_SIZE_MAX (1 * TIB)

struct stream {
	int fd; /* borrowed */
	uint64_t deadline, limit;
	struct buf *head; /* borrowed: all that has been read before the body */
	uint64_t received;
	struct err ended; /* why it gave no more, if that was not its own end */
	bool is_over;
};

/*
 * Reads the layout into the job, and the notes too if they come before the pages. `head` is the
 * job's. After a failure the layout may still have been read.
 */
MUST_USE bool stream_read_head(struct stream *s, struct job *j, struct err *e);

/*
 * Seals the rest as the job's core, as far as it comes, and lets the process go. If the job has
 * no stacks yet, it then takes all that it can from that core.
 */
MUST_USE bool stream_seal(struct stream *s, struct job *j, struct err *e);
