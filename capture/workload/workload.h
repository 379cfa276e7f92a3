/* What a cgroup path tells of the service or container that a process belongs to. */
#pragma once

#include "base/data/json.h"

/* Sets `cgroup`, and `unit` and `container` where the path names them. */
void workload_describe(json_t *process, struct span cgroup_path);
