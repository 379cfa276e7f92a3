/* The processes of a cgroup, and which of them best explains a metric. */
#pragma once

#include "bundle/evidence/capture.h"
#include "bundle/evidence/metrics.h"
#include "capture/cgroup.h"
#include "capture/process.h"

/* The hierarchies in which a group is looked for. On a host with v1, it need not be in all. */
static const enum controller member_hierarchies[] = { CGROUP_UNIFIED, CGROUP_CPUACCT,
						      CGROUP_MEMORY };

/* Lists the processes of the cgroup and those beneath it, except ourselves and our parent. */
void members_list(const struct cgroup *g, struct ids *out);
/* Whether there is such a process, for the group that has this folder. */
bool members_exist(const char *folder);

/* How much of the metric is due to the process whose folder is `dir`. CPU and I/O are totals. */
uint64_t member_measure(int dir, enum metric m);
/* `dir` is an open /proc/PID/fd. */
uint64_t count_fds(int dir);
/* The threads that are in state D. */
void list_blocked(int dir, struct ids *out);

/* The members, with the likeliest cause of the metric first. */
struct ranked_processes members_rank(const struct cgroup *g, enum metric m, struct arena *arena);
