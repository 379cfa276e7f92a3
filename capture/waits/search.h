/* One search for the waits of a process, and of those at their other ends. */
#pragma once

#include "bundle/evidence/evidence.h"
#include "capture/family.h"
#include "capture/waits/calls.h"
#include "capture/waits/openers.h"

struct wait_search {
	struct evidence *evidence;
	const struct process *target;
	struct openers openers;
	struct family family;
	bool has_too_many;
};

/* A thread that is in a call, and its process. */
struct sleeper {
	const struct process *process;
	int memory; /* the process's mem file; or 0 */
	pid_t tid;
	struct blocked_call call;
};

void wait_search_release(struct wait_search *s);

static inline struct party party_of_process(pid_t pid)
{
	return (struct party){ number_if(pid > 0, (uint64_t)pid) };
}

/* An edge that has its kind and its waiter. */
struct wait_edge edge_of_sleeper(const struct sleeper *sleeper, enum wait_kind kind);
/* Adds the edge, and the processes at its ends to `related`. */
void wait_search_add(struct wait_search *s, struct wait_edge edge);
PRINTF(2, 3) void wait_search_skip(struct wait_search *s, const char *what, ...);
