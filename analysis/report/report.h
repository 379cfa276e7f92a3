/* One self-contained page for the incident ticket. It holds nothing of the memory part. */
#pragma once

#include "base/data/json.h"

/* `evidence` is as for summary_rows; `maps` is the text of proc/maps, and may be empty. */
void report_format(struct buf *page, const json_t *evidence, struct span maps);
