/* The bundle for an OOM kill, which leaves no process to look at, and runs no crash handler. */
#pragma once

#include "capture/cgroup.h"
#include "collector/pipeline/request.h"

MUST_USE bool oom_record(const struct request *request, const struct cgroup *cgroup,
			 const char *cgroup_path, struct err *e);
