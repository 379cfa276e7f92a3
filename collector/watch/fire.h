/* The capture for an alarm that is due. It runs in a child, while the sampling goes on. */
#pragma once

#include "base/sys/child.h"
#include "collector/pipeline/request.h"
#include "collector/watch/targets.h"

struct firing {
	const struct request *request;
	const struct section *watch;
	const struct target *target;
	const struct alarm *alarm;
	/* Called after a capture, with the request's context: whether it is good enough. */
	bool (*approve)(const void *context, struct err *e);
};

/* The child sends one outcome, and ends. SIGTERM has it cut the capture short. */
MUST_USE bool fire(struct child *c, struct firing f, struct err *e);
