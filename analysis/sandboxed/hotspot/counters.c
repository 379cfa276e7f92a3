#include "analysis/sandboxed/hotspot/counters.h"

enum { HEADER_FIRST = 24, HEADER_COUNT = 28, ENTRY_LEN = 0, ENTRY_NAME = 4, ENTRY_VALUE = 16 };
enum { ENTRIES_MAX = 4096 };

/* A collector's time is that of its pauses. The counters also have text, which is not read. */
struct heap_counters jvm_read_counters(const struct jvm_layout *l)
{
	struct memory m = { l->subject };
	const uint64_t block = memory_u64(&m, l->at[JVM_COUNTERS]);
	const uint32_t count = memory_u32(&m, block + HEADER_COUNT);
	struct heap_counters all = { .max_bytes =
					     jvm_flag_value(l, "MaxHeapSize", sizeof(uint64_t)) };
	uint64_t entry = block + memory_u32(&m, block + HEADER_FIRST), ticks = 0, ticks_per_s = 0;

	for (uint32_t n = 0; n < MIN(count, ENTRIES_MAX) && !m.failed; n++) {
		SCOPED(buf) text = { 0 };
		memory_add_string(&m, entry + memory_u32(&m, entry + ENTRY_NAME), NAME_LEN_MAX,
				  &text);
		const struct span name = buf_span(&text);
		const uint64_t value = memory_u64(&m, entry + memory_u32(&m, entry + ENTRY_VALUE));
		if (span_is(name, "sun.os.hrt.frequency"))
			ticks_per_s = value;
		else if (span_starts(name, "sun.gc.collector.") && span_ends(name, ".time"))
			ticks += value;
		else if (span_starts(name, "sun.gc.collector.") && span_ends(name, ".invocations"))
			all.collections += value;
		else if (span_starts(name, "sun.gc.generation.") && span_ends(name, ".used"))
			all.used_bytes += value;
		entry += memory_u32(&m, entry + ENTRY_LEN);
	}
	all.is_known = !m.failed && ticks_per_s > 0 && ticks_per_s <= SECOND;
	all.gc_ns = all.is_known ? ticks * (SECOND / ticks_per_s) : 0;
	return all;
}
