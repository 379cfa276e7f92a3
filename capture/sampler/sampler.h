/* Sampling a cgroup or a process cheaply, through files that stay open. */
#pragma once

#include "base/data/vec.h"
#include "bundle/evidence/metrics.h"
#include "capture/cgroup.h"
#include "capture/process.h"

enum sampler_file {
	SAMPLER_CPU_USE,
	SAMPLER_THROTTLING,
	SAMPLER_CPU_PRESSURE,
	SAMPLER_MEMORY_PRESSURE,
	SAMPLER_IO_PRESSURE,
	SAMPLER_MEMORY_USE,
	SAMPLER_MEMORY_STAT,
	SAMPLER_LIMITED_USE,
	SAMPLER_LIMITED_STAT,
	SAMPLER_TASKS,
	SAMPLER_EVENTS, /* it polls with POLLPRI when it changes */
	SAMPLER_STAT,
	SAMPLER_FDS,
	SAMPLER_FILE_COUNT,
};

/* What only grows; UNLIMITED where it is not known. */
struct sampler_totals {
	uint64_t at_ns, cpu_ns, periods, throttled_periods, throttled_ns, stalled_ns[3];
};

/* A thread that has been in state D at each look since then. */
struct blocked_thread {
	uint64_t tid, since_ns;
};

struct blocked_threads {
	struct blocked_thread *items;
	size_t len, capacity;
};

struct sampler {
	int process; /* its folder in /proc; 0 for a cgroup */
	struct cgroup cgroup;
	int files[SAMPLER_FILE_COUNT];
	uint64_t memory_max;
	bool has_own_limit; /* the cgroup itself has the tightest */
	struct sampler_totals last;
	struct blocked_threads blocked; /* in the order of their ids */
};

void sampler_release(struct sampler *p);
/* These may be called again, to follow a change of limits or a cgroup that was made anew. */
MUST_USE bool sampler_open_cgroup(struct sampler *p, const char *path, struct err *e);
/* `dir` is borrowed. */
MUST_USE bool sampler_open_process(struct sampler *p, int dir, struct err *e);

/*
 * False if its subject has gone. METRIC_BLOCKED, and a cgroup's METRIC_FDS, take a walk over its
 * tasks, so they are sampled only if `costly`, a set of 1 << metric, has them.
 */
MUST_USE bool sampler_sample(struct sampler *p, uint32_t costly, struct sample *out);
/* Of its cgroup, ever; UNLIMITED if that is not known. Reading it resets SAMPLER_EVENTS. */
uint64_t sampler_oom_kills(const struct sampler *p);
/* A descriptor that polls with POLLPRI when that pressure passes `percent`; 0 if there is none. */
int sampler_notify_pressure(const struct sampler *p, enum metric m, double percent);
