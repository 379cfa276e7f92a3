/* What was recorded over time: a profile, a trace, and the flight recorder's history. */
#pragma once

#include "bundle/evidence/metrics.h"
#include "bundle/evidence/thread.h"

struct hardware_counters {
	struct number cycles, instructions, cache_misses, branch_misses;
	json_t *unknown;
};

struct sampled_stack {
	uint64_t samples;
	struct frames frames;
	json_t *unknown;
};

struct function_total {
	const char *function, *module;
	uint64_t samples;	/* in the function itself */
	uint64_t total_samples; /* with those in its callees */
	json_t *unknown;
};

/* `rate_hz` is unknown if there is no profile. */
struct profile {
	struct number rate_hz, duration_ns, samples, lost;
	struct flag kernel_time; /* time in the kernel is counted, under the call that entered it */
	struct real cpu_ms;
	struct hardware_counters counters;
	LIST(struct sampled_stack) stacks;
	LIST(struct function_total) top; /* set when the bundle is read */
	json_t *unknown;
};

enum trace_kind {
	TRACE_SCHED,
	TRACE_MARKS,
	TRACE_SYSCALLS,
	TRACE_FILE,
	TRACE_NET,
	TRACE_FUTEX,
	TRACE_KIND_COUNT
};

/* The calls that took under so long, and are in no earlier bucket. */
struct histogram_bucket {
	uint64_t under_us, count;
	json_t *unknown;
};

struct probe_info {
	const char *symbol;
	struct number count, threads;
	/* Set when the bundle is read: */
	struct number timed, total_ns, max_ns;
	LIST(struct histogram_bucket) histogram;
	json_t *unknown;
};

struct time_split {
	struct number on_cpu_ns, runnable_ns, asleep_ns;
};

struct traced_thread {
	uint64_t tid;
	struct time_split time;
	json_t *unknown;
};

struct syscall_total {
	const char *name;
	uint64_t count, errors, total_ns, max_ns;
	json_t *unknown;
};

/* One system call, one wait for a CPU, or one marked operation. */
struct episode {
	uint64_t tid, start_monotonic_ns, duration_ns;
	const char *name, *error; /* of a call */
	struct number woken_by;	  /* of a wait */
	const char *id;		  /* of an operation, in decimal */
	struct time_split time;	  /* of an operation */
	json_t *unknown;
};

/* The longest comes first. */
struct episodes {
	LIST_MEMBERS(struct episode);
};

/* `duration_ns` is unknown if there is no trace. */
struct trace {
	LIST(enum trace_kind) kinds;
	struct number start_monotonic_ns, duration_ns, events, lost;
	struct real cpu_ms;
	LIST(struct probe_info) probes;
	/* Set when the bundle is read: */
	LIST(struct traced_thread) threads;
	LIST(struct syscall_total) syscalls;
	struct episodes slowest_calls, longest_waits, operations;
	struct number operation_count;
	json_t *unknown;
};

/* Each metric has a value, which may be unknown, for each time of the history. */
struct history_series {
	LIST(struct real) of[METRIC_COUNT];
	json_t *unknown;
};

struct series_summary {
	struct number count;
	struct real min, mean, max, standard_deviation;
	json_t *unknown;
};

struct history_summary {
	struct series_summary of[METRIC_COUNT];
	json_t *unknown;
};

/* `target` is NULL if there is no history. */
struct history {
	const char *target;
	LIST(uint64_t) monotonic_ns;
	struct history_series series;
	struct history_summary summary; /* set when the bundle is read */
	json_t *unknown;
};
