/* What a cgroup path tells of the service or container that a process belongs to. */
#pragma once

#include "bundle/evidence/process.h"

/* Sets `cgroup`, and `unit` and `container` where the path names them. */
void workload_describe(struct process_info *process, struct span cgroup_path, struct arena *arena);
/* Whether the process is beneath a user's own service manager, where that user chooses all names.
 */
bool workload_is_users_own(const struct process_info *process);
