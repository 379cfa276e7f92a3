/* One self-contained page for the incident ticket. Of the memory part it holds only what the
 * evidence was given. */
#pragma once

#include "analysis/incident/incident.h"

/*
 * The evidence has its `findings` and `bundle` set. `maps` is the text of proc/maps, and may be
 * empty. `page` records a failed allocation.
 */
void report_format(struct buf *page, const struct evidence *ev, struct span maps);
void report_format_incident(struct buf *page, const struct incident *i);
