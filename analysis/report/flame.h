/* A profile as a flame graph, with the callers on top. */
#pragma once

#include "base/data/json.h"

void report_add_flame_graph(struct buf *page, const json_t *evidence);
