/* The flight recorder's samples, plotted. */
#pragma once

#include "base/data/json.h"

void report_add_history(struct buf *page, const json_t *evidence);
