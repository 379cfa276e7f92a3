/* The bundle for an OOM kill, which leaves no process to look at, and runs no crash handler. */
#pragma once

#include "capture/cgroup.h"
#include "capture/logs/oom_log.h"
#include "collector/pipeline/request.h"

/* The victim's rule chooses the readers. */
MUST_USE bool oom_record(const struct request *request, const struct oom_victim *victim,
			 struct err *e);
/* For a kill in or beneath this cgroup whose victim is not known. It gets the default readers. */
MUST_USE bool oom_record_unnamed(const struct request *request, const struct cgroup *cgroup,
				 const char *path, struct err *e);
