/* Memory of ours that a core waits in, so that the process need not wait for compression. */
#pragma once

#include "base/data/reader.h"

struct stage {
	uint8_t *bytes;
	size_t capacity;
	struct span filled;
};

void stage_release(struct stage *s);

/*
 * Makes room for `size` bytes, which can never reach swap; where that cannot be promised it is
 * EPERM. What the stage held is lost.
 */
MUST_USE bool stage_reserve(struct stage *s, uint64_t size, struct err *e);
/* Has the kernel provide the first `size` bytes now, which takes longer than to fill them. */
void stage_prefault(struct stage *s, uint64_t size);

/* Copies on all cores. The deadline is ERR_DEADLINE, and a signal that asks us to end is
 * ERR_INTERRUPTED. */
MUST_USE bool stage_fill(struct stage *s, struct reader from, uint64_t size, uint64_t deadline,
			 struct err *e);
