/* One self-contained page for the incident ticket. The page holds nothing of the memory part. */
#pragma once

#include "bundle/evidence/evidence.h"

/*
 * The evidence has its `findings` and `bundle` set. `maps` is the text of proc/maps, and may be
 * empty. `page` records a failed allocation.
 */
void report_format(struct buf *page, const struct evidence *ev, struct span maps);
