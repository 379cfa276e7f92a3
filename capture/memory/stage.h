/* Memory of ours that a core waits in, so that the process need not wait for compression. */
#pragma once

#include "base/data/reader.h"

struct stage {
	uint8_t *bytes;
	size_t capacity;
};

void stage_release(struct stage *s);

/*
 * Makes room for `size` bytes that can never reach swap, or fails with EPERM if that cannot be
 * promised. What the stage held is lost.
 */
MUST_USE bool stage_reserve(struct stage *s, uint64_t size, struct err *e);
/* Faults in the first `size` bytes ahead of time, since that takes longer than filling them. */
void stage_prefault(struct stage *s, uint64_t size);

/*
 * Copies on all cores. The deadline is ERR_DEADLINE, and a signal that asks us to end is
 * ERR_INTERRUPTED.
 */
MUST_USE bool stage_fill(struct stage *s, struct reader from, uint64_t size, uint64_t deadline,
			 struct err *e);
