/* A copy-on-write clone of a stopped process, which never runs. Call these from the tracer. */
#pragma once

#include "capture/trace/injected_child.h"

struct clone {
	struct injection_site site;
	pid_t pid;	 /* 0 until the clone exists */
	int pidfd;	 /* readable once the clone has ended and `pid` may be reused */
	pid_t child_pid; /* its PID as the original sees it, if it is the original's child */
};

/* Makes the checks that need no stop. The error says why a clone would not be safe. */
MUST_USE bool clone_prepare(struct clone *c, struct live_memory *memory, struct err *e);
MUST_USE bool clone_make(struct clone *c, struct stop *stop, uint64_t deadline, struct err *e);

/* Whether the clone can stay without pushing the original's cgroup, or the host, out of memory. */
bool clone_is_affordable(const struct clone *c);

void clone_kill(struct clone *c);
/* After clone_kill, if `child_pid` is set: has the stopped original reap it, now or once thawed. */
MUST_USE bool clone_reap(struct clone *c, struct stop *stop, uint64_t deadline, struct err *e);
