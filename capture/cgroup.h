/* Where a process's control groups are, in v2, v1 or both, and the limits that they set. */
#pragma once

#include "base/data/index.h"
#include "base/sys/io.h"

enum controller {
	CGROUP_UNIFIED,
	CGROUP_CPU,
	CGROUP_CPUACCT,
	CGROUP_CPUSET,
	CGROUP_MEMORY,
	CGROUP_PIDS,
	CGROUP_BLKIO,
	CGROUP_FREEZER,
	CGROUP_CONTROLLERS,
};

/* The group in one hierarchy. Both are NULL if it is in none that is mounted here. */
struct cgroup_place {
	char *mount;
	char *path; /* beneath `mount`: empty, or beginning with '/' */
};

struct cgroup {
	struct cgroup_place places[CGROUP_CONTROLLERS];
};

void cgroup_release(struct cgroup *g);

/* `membership` is the text of /proc/PID/cgroup, and `mounts` that of our own mountinfo. */
void cgroup_locate(struct cgroup *g, struct span membership, struct span mounts);
/* Reads those two files, and locates the groups. `dir` is the process's folder in /proc. */
MUST_USE bool cgroup_open(struct cgroup *g, int dir, struct err *e);
/* Locates the group that has this path in each hierarchy, whether or not it exists. */
MUST_USE bool cgroup_open_path(struct cgroup *g, const char *path, struct err *e);
/* Where the group has a controller's files, in v1 or else in v2. Empty if nowhere. */
struct path cgroup_folder(const struct cgroup *g, enum controller c);
/* The same, without the mount point. NULL if nowhere. */
const char *cgroup_path(const struct cgroup *g, enum controller c);
/* Adds a group's folder and those of the groups beneath it, the shallowest first, up to a limit. */
void cgroup_list(const char *folder, struct strings *out);

/* The path that best names the workload: the v2 path, or a v1 path if v2's is only "/". */
struct span cgroup_main_path(struct span membership);

/* The limit that binds most tightly among a group and its ancestors. */
struct cgroup_limit {
	bool is_set;
	struct path folder;
	size_t mount_len; /* how much of `folder` is the mount point */
	uint64_t max;	  /* bytes, tasks, or microseconds in each period */
	uint64_t used;	  /* for memory, without the page cache that is easy to drop */
	uint64_t period_us;
};

struct cgroup_limit cgroup_memory_limit(const struct cgroup *g);
struct cgroup_limit cgroup_pids_limit(const struct cgroup *g);
struct cgroup_limit cgroup_cpu_limit(const struct cgroup *g);

struct limit_reading {
	bool is_read;
	uint64_t max, used, period_us, room;
};

/* What has been read of each group's own limit, so that a shared ancestor is read only once. */
struct limit_cache {
	struct index by_folder;
	VEC(struct limit_reading) readings;
};

void limit_cache_release(struct limit_cache *c);
/* Each of these needs a cache of its own. */
struct cgroup_limit cgroup_memory_limit_cached(const struct cgroup *g, struct limit_cache *c);
struct cgroup_limit cgroup_cpu_limit_cached(const struct cgroup *g, struct limit_cache *c);

/*
 * The OOM kills in the group and beneath it; UNLIMITED if that is not known. Under v1 this visits
 * each of those groups, and a group's kills are forgotten when it is removed.
 */
uint64_t cgroup_oom_kills(const struct cgroup *g);

/* How much more the group can use before it, or the host, runs out. */
uint64_t cgroup_memory_available(const struct cgroup *g);
/* As cgroup_memory_available, for our own cgroup. */
uint64_t memory_available(void);
