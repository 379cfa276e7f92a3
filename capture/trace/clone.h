/* A copy-on-write clone of a stopped process, which never runs. Call these from the tracer. */
#pragma once

#include "capture/cgroup.h"
#include "capture/trace/inject.h"

/* It borrows what it points to. */
struct clone {
	const struct process *original;
	const struct cgroup *cgroup;
	const struct mappings *mappings;
	struct gadgets gadgets;

	pid_t pid;	 /* once it exists */
	int pidfd;	 /* readable when it has ended, after which its PID may be another's */
	pid_t child_pid; /* if it is the original's own child: the id by which that knows it */
};

/* All that can be checked before the stop. The error says why a clone would not be safe. */
MUST_USE bool clone_prepare(struct clone *c, struct live_memory *memory, struct err *e);
MUST_USE bool clone_make(struct clone *c, struct stop *stop, uint64_t deadline, struct err *e);

/* Whether it can be kept without pushing the original's cgroup, or the host, out of memory. */
bool clone_is_affordable(const struct clone *c);

void clone_kill(struct clone *c);
/* After that, if `child_pid` is set: has the stopped original collect its child. */
MUST_USE bool clone_reap(struct clone *c, struct stop *stop, uint64_t deadline, struct err *e);
