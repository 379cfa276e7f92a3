/* The kernel's uprobes: breakpoints that report each hit, and change nothing on the stack. */
#pragma once

#include "capture/events/perf.h"
#include "capture/modules/modules.h"

struct breakpoint {
	struct module *module; /* whose file is open */
	uint64_t address;
	bool reads_return_address;
};

struct breakpoint_hit {
	uint64_t ns, pc, sp;
	uint64_t return_address; /* 0 unless it was asked for */
	uint32_t tid;
};

/* Adds a disabled event for each thread to `g`. The address must be that of an instruction. */
MUST_USE bool breakpoint_set(struct perf_group *g, struct breakpoint b,
			     const struct mappings *mappings, const struct ids *tids,
			     struct err *e);
/* False for a record of another kind. `word` is the size of the process's pointers. */
MUST_USE bool breakpoint_hit_parse(struct perf_record r, size_t word, struct breakpoint_hit *out);
