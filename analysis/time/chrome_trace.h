/* A timeline in the Chrome trace event format, which Perfetto opens. */
#pragma once

#include "analysis/time/timeline.h"

/* `out` records a failed allocation. */
void chrome_trace_format(struct buf *out, const struct timeline *t);
