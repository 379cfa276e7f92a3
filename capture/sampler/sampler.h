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
	SAMPLER_MEMBERSHIP,
	SAMPLER_FILE_COUNT,
};

/* What is read of the cgroup, for a process as for a cgroup. UNLIMITED where it is not known. */
struct group_reading {
	uint64_t at_ns;
	uint64_t periods, throttled_periods, throttled_ns, stalled_ns[3]; /* these only grow */
	uint64_t limited_use; /* the memory in use under the tightest limit */
	size_t memory_limit_at, cpu_limit_at;
};

/* The readings of one round of samples, which the processes of a cgroup share. */
struct sampler_round {
	struct index by_membership;
	VEC(struct group_reading) readings;
};

void sampler_round_release(struct sampler_round *round);

/* A thread that has been in state D at each look since then. */
struct blocked_thread {
	uint64_t tid, since_ns;
};

struct blocked_threads {
	struct blocked_thread *items;
	size_t len, capacity;
};

struct sampler {
	int process;	       /* its folder in /proc; 0 for a cgroup */
	struct buf membership; /* the process's cgroup file, as it was when `cgroup` was located */
	struct cgroup cgroup;
	int files[SAMPLER_FILE_COUNT];
	uint64_t host_memory, memory_max;
	/* Which ancestors have the tightest limits: the lengths of their folders' paths, or 0. */
	size_t memory_limit_at, cpu_limit_at;
	uint64_t last_at_ns, last_cpu_ns;
	struct group_reading last_group;
	struct blocked_threads blocked; /* in the order of their ids */
};

/* The limits that samplers have read at about the same time. */
struct sampler_limits {
	struct limit_cache memory, cpu;
};

void sampler_limits_release(struct sampler_limits *limits);

void sampler_release(struct sampler *p);
/* These start afresh. */
MUST_USE bool sampler_open_cgroup(struct sampler *p, const char *path,
				  struct sampler_limits *limits, struct err *e);
/* `dir` is borrowed. */
MUST_USE bool sampler_open_process(struct sampler *p, int dir, struct sampler_limits *limits,
				   struct err *e);

/* Takes up limits that have changed, and controllers that have been turned on. */
void sampler_refresh(struct sampler *p, struct sampler_limits *limits);
/* Whether the process has changed its cgroup, so that the sampler must be opened again. */
bool sampler_has_moved(const struct sampler *p);

/*
 * False if its subject has gone. METRIC_BLOCKED, and a cgroup's METRIC_FDS, take a walk over its
 * tasks, so they are sampled only if `costly`, a set of 1 << metric, has them.
 */
MUST_USE bool sampler_sample(struct sampler *p, uint32_t costly, struct sampler_round *round,
			     struct sample *out);
/* Of its cgroup; UNLIMITED if that is not known. Reading it resets SAMPLER_EVENTS. */
uint64_t sampler_oom_kills(struct sampler *p);
/* A descriptor that polls with POLLPRI when that pressure passes `percent`; 0 if there is none. */
int sampler_notify_pressure(const struct sampler *p, enum metric m, double percent);
