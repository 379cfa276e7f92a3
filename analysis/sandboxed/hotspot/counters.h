/* The JVM's performance counters, which jstat also reads. */
#pragma once

#include "analysis/sandboxed/hotspot/tables.h"

/* They are unknown with -XX:-UsePerfData, and in a core that lacks their shared mapping. */
struct heap_counters jvm_read_counters(const struct jvm_layout *l);
