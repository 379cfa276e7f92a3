/* A core that arrives through a pipe, and can be read only once. */
#pragma once

#include "bundle/elf/core.h"
#include "bundle/part/frames.h"

/* A header can claim any size, and a short stream is padded to that size. */
#define STREAM_SIZE_MAX (1 * TIB)

struct stream {
	int fd; /* borrowed */
	uint64_t deadline;
	uint64_t limit;	  /* on the bytes of real pages */
	struct buf *head; /* borrowed: all that has been read before the body */
	uint64_t received;
	struct err ended; /* why we read no further, if the stream did not end by itself */
	bool is_over;
};

/*
 * Reads the layout, and adds the notes to `notes` if they come before the pages. `head` may have
 * the first bytes already. After a failure the layout may still have been read.
 */
MUST_USE bool stream_read_head(struct stream *s, struct buf *head, struct core_layout *layout,
			       struct buf *notes, struct err *e);

/* The kernel writes the notes before the pages, and gcore after them. */
bool core_has_notes_first(const struct core_layout *layout);

/* The whole core, from its first byte, as far as it comes. */
struct source stream_source(struct stream *s);
