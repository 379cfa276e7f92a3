/* Sampling the stacks of a process's threads. The bytes serve to unwind, and are never stored. */
#pragma once

#include "bundle/elf/notes.h"
#include "bundle/evidence/recorded.h"
#include "capture/events/perf.h"
#include "capture/process.h"

enum { HARDWARE_COUNTERS = 4 };

struct profiler {
	struct perf_group events, counters[HARDWARE_COUNTERS];
	const struct arch *arch;
	uint64_t rate_hz;
	bool sees_kernel; /* time in the kernel is counted, under the call that entered it */
	/* For each sample: the registers, and the stack from its pointer up. */
	VEC(struct core_thread) threads;
	VEC(struct span) stacks;
	uint64_t stack_bytes, dropped;
};

void profiler_release(struct profiler *p);
/*
 * With `wakes`, each sample ends a perf_wait. After E2BIG the profiler works all the same, for some
 * of the threads.
 */
MUST_USE bool profiler_open(struct profiler *p, const struct process *target,
			    const struct ids *tids, uint64_t rate_hz, bool wakes, struct err *e);
void profiler_enable(struct profiler *p, bool is_enabled);
void profiler_drain(struct profiler *p);
/* Fills in `profile`, but for its stacks. */
void profiler_describe(const struct profiler *p, struct profile *profile);
