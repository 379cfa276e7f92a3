/*
 * The kernel's counters for the cgroup and the host, and their growth over an interval. The
 * kernel's tables are open-ended: only the entries that we reason about have members, and all
 * others are in `unknown`.
 */
#pragma once

#include "bundle/evidence/thread.h"

struct cpu_stat {
	struct number usage_usec, nr_periods, nr_throttled;
	struct number throttled_usec; /* v2 */
	struct number throttled_time; /* v1, in nanoseconds */
	json_t *unknown;
};

/* memory.events, or v1's memory.oom_control. */
struct memory_events {
	struct number oom_kill;
	json_t *unknown;
};

struct memory_stat {
	struct number pgmajfault;
	json_t *unknown;
};

struct cgroup_events {
	struct number populated; /* only the root cgroup lacks it */
	json_t *unknown;
};

/* Each limit is the tightest among the cgroup and its ancestors; `path` is NULL if there is none.
 */

struct memory_limit {
	const char *path;
	struct number max_bytes, used_bytes;
	json_t *unknown;
};

struct pids_limit {
	const char *path;
	struct number max, used;
	json_t *unknown;
};

struct cpu_limit {
	const char *path;
	struct number quota_us, period_us;
	struct cpu_stat stat;
	json_t *unknown;
};

struct cgroup_limits {
	struct memory_limit memory;
	struct pids_limit pids;
	struct cpu_limit cpu;
	json_t *unknown;
};

struct cgroup_info {
	struct number version;
	struct flag hybrid;
	struct cpu_stat cpu_stat;
	struct number memory_current;
	struct memory_events memory_events, memory_oom_control;
	struct memory_stat memory_stat;
	struct cgroup_events events;
	struct cgroup_limits limits;
	json_t *unknown;
};

enum pressure_scope { SCOPE_SYSTEM, SCOPE_CGROUP, SCOPE_COUNT };
enum resource { RESOURCE_CPU, RESOURCE_MEMORY, RESOURCE_IO, RESOURCE_COUNT };

/* The averages are percentages. */
struct stall {
	struct real avg10, avg60, avg300;
	struct number total_us;
	json_t *unknown;
};

struct resource_pressure {
	struct stall some, full;
	json_t *unknown;
};

struct scope_pressure {
	struct resource_pressure of[RESOURCE_COUNT];
	json_t *unknown;
};

struct pressure {
	struct scope_pressure in[SCOPE_COUNT];
	json_t *unknown;
};

/* In the order of /proc/stat. */
enum cpu_mode {
	CPU_USER,
	CPU_NICE,
	CPU_SYSTEM,
	CPU_IDLE,
	CPU_IOWAIT,
	CPU_IRQ,
	CPU_SOFTIRQ,
	CPU_STEAL,
	CPU_MODE_COUNT
};

struct cpu_time {
	struct number ns[CPU_MODE_COUNT];
	json_t *unknown;
};

/* How one thread spent the interval. */
struct thread_time {
	uint64_t tid;
	const char *name;
	struct thread_counters grown;
	struct number asleep_ns;
	const char *asleep_in; /* a system call, or else a function of the kernel's */
	json_t *unknown;
};

struct samples {
	LIST_MEMBERS(uint64_t);
};

/* What was sampled at even steps through the interval, from its start to its end. */
struct levels {
	struct samples memory_bytes; /* anonymous, in memory or in swap */
	struct samples fds, threads;
	struct number blocked; /* in how many of the samples some thread was in state D */
	json_t *unknown;
};

/* Every counter here is its growth. `duration_ns` is unknown if there was no interval. */
struct interval {
	struct number start_monotonic_ns, duration_ns;
	LIST(struct thread_time) threads;
	struct cgroup_info cgroup;
	struct cpu_stat limiting_cpu;
	struct pressure pressure;
	struct cpu_time host_cpu_time;
	struct io_counters io;
	struct levels levels;
	struct number gc_ns, collections; /* of a runtime that counts them */
	struct number earlier_tasks;	  /* how many there were at the start */
	json_t *unknown;
};
