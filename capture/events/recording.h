/* The profile, traces and probes of a snapshot's interval. What cannot be had becomes a gap. */
#pragma once

#include "capture/events/profiler.h"
#include "capture/events/tracing.h"
#include "capture/events/uprobe.h"

struct recording_options {
	uint64_t profile_hz; /* 0 for no profile */
	uint64_t trace_kinds;
	const struct strings *probes;
	bool wakes_for_samples; /* each one ends a perf_wait on the profiler's events */
};

/* It points into itself, so it must not be moved. */
struct recording {
	struct recording_options options;
	struct evidence notes; /* its gaps so far */
	struct profiler profiler;
	struct tracing tracing;
	struct uprobe uprobes[UPROBES_MAX];
	struct events events;
	struct ids cpus; /* those that were online at the start */
	bool has_profile, has_trace;
	uint64_t start_ns, end_ns, cpu_ns;
};

static inline bool recording_is_wanted(struct recording_options o)
{
	return o.profile_hz > 0 || o.trace_kinds != 0 || o.probes->len > 0;
}

void recording_release(struct recording *r);
/* `place` has the process's modules only if there are probes. It is used until the stop. */
void recording_start(struct recording *r, struct recording_options options,
		     struct uprobe_place place);
/* Call it every few milliseconds. */
void recording_drain(struct recording *r);
void recording_stop(struct recording *r);
/* Sets `trace` and `profile`, but for the profile's stacks, and attaches the trace's files. */
void recording_describe(struct recording *r, struct evidence *ev);
