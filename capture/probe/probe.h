/* Sampling a cgroup or a process cheaply, through files that stay open. */
#pragma once

#include "base/data/json.h"
#include "bundle/history.h"
#include "capture/cgroup.h"
#include "capture/process.h"

enum probe_file {
	PROBE_CPU_USE,
	PROBE_THROTTLING,
	PROBE_CPU_PRESSURE,
	PROBE_MEMORY_PRESSURE,
	PROBE_IO_PRESSURE,
	PROBE_MEMORY_USE,
	PROBE_MEMORY_STAT,
	PROBE_LIMITED_USE,
	PROBE_LIMITED_STAT,
	PROBE_TASKS,
	PROBE_EVENTS, /* it polls with POLLPRI when it changes */
	PROBE_STAT,
	PROBE_FDS,
	PROBE_FILE_COUNT,
};

/* What only grows; UNLIMITED where it is not known. */
struct probe_totals {
	uint64_t at_ns, cpu_ns, periods, throttled_periods, throttled_ns, stalled_ns[3];
};

struct probe {
	int process; /* its folder in /proc; 0 for a cgroup */
	struct cgroup cgroup;
	int files[PROBE_FILE_COUNT];
	uint64_t memory_max;
	bool has_own_limit; /* the cgroup itself has the tightest */
	struct probe_totals last;
	json_t *blocked_since; /* by thread id */
};

void probe_release(struct probe *p);
/* These may be called again, to follow a change of limits or a cgroup that was made anew. */
MUST_USE bool probe_open_cgroup(struct probe *p, const char *path, struct err *e);
/* `dir` is borrowed. */
MUST_USE bool probe_open_process(struct probe *p, int dir, struct err *e);

/*
 * False if its subject has gone. METRIC_BLOCKED, and a cgroup's METRIC_FDS, take a walk over its
 * tasks, so they are sampled only if `costly`, a set of 1 << metric, has them.
 */
MUST_USE bool probe_sample(struct probe *p, uint32_t costly, struct sample *out);
/* Of its cgroup, ever; UNLIMITED if that is not known. Reading it resets PROBE_EVENTS. */
uint64_t probe_oom_kills(const struct probe *p);
/* A descriptor that polls with POLLPRI when that pressure passes `percent`; 0 if there is none. */
int probe_notify_pressure(const struct probe *p, enum metric m, double percent);
