/*
 * Having a thread of a stopped process start a child, which runs none of the program's code, and
 * collect it again. The child has no exit signal, so the process never hears of it.
 */
#pragma once

#include "capture/trace/inject.h"

/* The process that is to make the calls. Every pointer is borrowed. */
struct injection_site {
	const struct process *process;
	const struct cgroup *cgroup;
	const struct mappings *mappings;
	struct gadgets gadgets;
};

/* Makes the checks that need no stop, and sets `gadgets`. The error says what is not safe. */
MUST_USE bool injection_site_prepare(struct injection_site *site, struct live_memory *memory,
				     struct err *e);

/* The rest are for the tracer. */

/* Begins an injection on a thread that suits, and may make `calls` and collect a child. */
MUST_USE bool injection_take_thread(struct injection *in, const struct injection_site *site,
				    struct stop *stop, int mem, const struct call *calls,
				    size_t count, struct err *e);
/* Makes a call that must not be left for later, when nobody would see to its result. */
MUST_USE bool injection_call_now(struct injection *in, struct call call, uint64_t then,
				 uint64_t deadline, long *result, pid_t *child, struct err *e);
/* A frame that ends the child that runs it, or 0. */
uint64_t injection_add_exit(struct injection *in);

/* A child is traced, and stopped, from its birth. */
struct injected_child {
	pid_t pid;
	pid_t inner_pid; /* as its parent sees it */
};

extern const struct call sharing_clone_call;

/* Makes `call`, which is a clone, and aims the thread at the frame `then`. */
MUST_USE bool injected_child_start(struct injected_child *c, struct injection *in, struct call call,
				   uint64_t then, uint64_t deadline, struct err *e);
/*
 * Starts a child that shares the process's memory and descriptors, at the frame `first`. If we die,
 * the thread waits for that child before it uses its stack again.
 */
MUST_USE bool injected_child_share(struct injected_child *c, struct injection *in, uint64_t first,
				   uint64_t deadline, struct err *e);
/* Lets the child run until it exits. Returns the process that it has made, or 0. */
pid_t injected_child_run(const struct injected_child *c, const struct injection *in,
			 uint64_t deadline);
/* A thread that is frozen meanwhile collects the child after the thaw. */
MUST_USE bool injected_child_collect(struct injection *in, pid_t inner_pid, uint64_t deadline,
				     struct err *e);
