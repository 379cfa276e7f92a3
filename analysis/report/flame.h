/* A profile as a flame graph, with the callers on top. */
#pragma once

#include "bundle/evidence/evidence.h"

void report_add_flame_graph(struct buf *page, const struct profile *profile);
