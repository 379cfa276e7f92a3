/* The Java heap, by class, under the Serial, Parallel and G1 collectors. */
#pragma once

#include "analysis/sandboxed/hotspot/threads.h"

void jvm_count_heap(const struct jvm_threads *threads, struct census *c);
