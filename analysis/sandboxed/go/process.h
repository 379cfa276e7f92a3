/* What the reader knows of one Go process. */
#pragma once

#include "analysis/sandboxed/go/scheduler.h"
#include "analysis/sandboxed/go/sites.h"

/* It points into itself, so it must not be moved. */
struct go_process {
	struct go_binary binary;
	struct go_sites sites;
	struct go_scheduler scheduler;
};
