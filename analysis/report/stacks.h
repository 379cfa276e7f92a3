/* A process's stacks on a page: those that matter, and then the idle ones, folded. */
#pragma once

#include "analysis/waits/answer.h"

/* `ev` is a member of the graph. At most `limit` stacks are shown. */
void report_add_stacks(struct buf *page, const struct evidence *ev, const struct wait_graph *graph,
		       const struct told_waits *waits, size_t limit);
/* Whether the process has a part in a finding, or in a wait that is told of. */
bool report_process_matters(const struct evidence *ev, const struct wait_graph *graph,
			    const struct told_waits *waits);
