/* The report's tables of what the process used: CPU time, limits, pressure and memory. */
#pragma once

#include "bundle/evidence/evidence.h"

void report_add_thread_time(struct buf *page, const struct interval *interval);
void report_add_limits(struct buf *page, const struct evidence *ev);
void report_add_pressure(struct buf *page, const struct evidence *ev);
/* `maps` is the text of proc/maps. */
void report_add_memory(struct buf *page, const struct memory_use *memory, struct span maps);
