/* The flight recorder's samples, plotted. */
#pragma once

#include "bundle/evidence/evidence.h"

void report_add_history(struct buf *page, const struct evidence *ev);
