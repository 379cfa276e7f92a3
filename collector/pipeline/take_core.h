/* Taking a process from its core, which is a file or arrives through a pipe. */
#pragma once

#include "collector/pipeline/pipeline.h"
#include "collector/pipeline/stream.h"

/*
 * Learns all that a core whose layout has been read can tell: identity, modules and stacks. Only
 * the first `size` bytes of `file` are the core's.
 */
MUST_USE bool take_core_file(struct pipeline *p, struct reader file, uint64_t size,
			     const struct core_origin *origin, struct err *e);

/* Reads the layout of a stream, and its notes if they come first. */
MUST_USE bool take_stream_head(struct pipeline *p, struct stream *s, struct err *e);
/*
 * Seals the rest of the stream as the core, as far as it comes, and lets go of `hold`, which may
 * be NULL. If there are no stacks yet, they are then taken from that core. A failure lowers the
 * verdict.
 */
void take_stream(struct pipeline *p, struct stream *s, struct hold *hold,
		 const struct core_origin *origin);
