/* Go's heap, by size class. Its objects do not record their types. */
#pragma once

#include "analysis/sandboxed/go/scheduler.h"

void go_count_heap(const struct go_scheduler *s, struct census *c);
