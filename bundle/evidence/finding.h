/* A conclusion that is drawn from the evidence when a bundle is read. */
#pragma once

#include "bundle/evidence/counters.h"

enum finding_id {
	FINDING_UNKNOWN,
	FINDING_NULL_DEREFERENCE,
	FINDING_BAD_JUMP,
	FINDING_BAD_ACCESS,
	FINDING_STACK_OVERFLOW,
	FINDING_ABORT,
	FINDING_UNCAUGHT_EXCEPTION,
	FINDING_KILLED_BY_SIGNAL,
	FINDING_DEADLOCK,
	FINDING_STOPPED,
	FINDING_CPU_THROTTLED,
	FINDING_CPU_STARVED,
	FINDING_CPU_BOUND,
	FINDING_CPU_WAIT,
	FINDING_SLOW_CALL,
	FINDING_OOM_KILL,
	FINDING_NEAR_MEMORY_LIMIT,
	FINDING_MEMORY_PRESSURE,
	FINDING_IO_PRESSURE,
	FINDING_FD_EXHAUSTION,
	FINDING_PID_LIMIT,
	FINDING_STEADY_GROWTH,
	FINDING_BINARY_REPLACED,
	FINDING_DIVISION_BY_ZERO,
	FINDING_ILLEGAL_INSTRUCTION,
	FINDING_TRAP,
	FINDING_SECCOMP_KILL,
	FINDING_LIMIT_EXCEEDED,
	FINDING_OUT_OF_MEMORY,
	FINDING_PANIC,
	FINDING_SANITIZER_REPORT,
	FINDING_FAILED_EXIT,
	FINDING_ABANDONED_LOCK,
	FINDING_STOPPED_HOLDER,
	FINDING_LOCK_WAIT,
	FINDING_FULL_PIPE,
	FINDING_SILENT_PEER,
	FINDING_NOT_ACCEPTING,
	FINDING_BLOCKED_IN_KERNEL,
	FINDING_GC_BOUND,
	FINDING_MEMORY_GROWTH,
	FINDING_FD_GROWTH,
	FINDING_THREAD_GROWTH,
	FINDING_TASK_GROWTH,
};

/* One thread of a deadlock. */
struct cycle_step {
	uint64_t tid;
	const char *name;
	struct wait wait;
	json_t *unknown;
};

/* One party in a chain of waits, in words. Each but the last waits for the next. */
struct chain_step {
	const char *who, *place, *doing;
	json_t *unknown;
};

struct chain_steps {
	LIST_MEMBERS(struct chain_step);
};

/* The figures that a finding rests on. Each finding sets a few. */
struct figures {
	struct number tid, pid, interval_ns;
	/* Of a signal. */
	const char *signal, *abort_message, *sender_name;
	struct address address;
	struct recursion recursion;
	struct number stack_limit_bytes, sender_pid, sender_uid, status;
	/* Of threads that cannot go on. */
	LIST(struct cycle_step) cycle;
	struct chain_steps chain;
	struct number threads, tracer_pid;
	/* Of CPU time. */
	const char *cgroup;
	struct number on_cpu_ns, runnable_ns, throttled_ns, throttled_percent;
	struct number periods, throttled_periods, quota_us, period_us, host_idle_percent, gc_ns;
	/* Of one call or wait in a trace. */
	const char *name, *error;
	struct number start_monotonic_ns, duration_ns, woken_by;
	/* Of limits. */
	const char *path, *scope, *commonest;
	struct number stalled_percent, kills, max_bytes, used_bytes, open, used, max,
		commonest_count;
	/* Of growth. */
	const char *metric;
	struct number samples, before, after;
	struct real per_s, fit, limit, limit_in_s;
	/* Of replaced binaries. */
	struct texts paths;
	json_t *unknown;
};

struct finding {
	enum finding_id id;
	const char *summary;
	struct figures figures;
	const char *next; /* how to check it */
	json_t *unknown;
};
