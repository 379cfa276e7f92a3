/*
 * What a cgroup path tells of the service or container that a process belongs to.
 *
 * Trust: beneath a unit, a container or a cgroup that a user owns, others than the host's root can
 *        choose the names. A unit there is not the process's `unit`, and a container there is
 *        marked `delegated`. Nothing beneath a container is taken at all.
 */
#pragma once

#include "bundle/evidence/process.h"

/* Sets `cgroup`, and `unit` and `container` where the path names them. It reads no file. */
void workload_describe(struct process_info *process, struct span cgroup_path, struct arena *arena);
/* As workload_describe, for the text of /proc/PID/cgroup. It also checks who owns the cgroups. */
void workload_survey(struct process_info *process, struct span membership, struct arena *arena);
