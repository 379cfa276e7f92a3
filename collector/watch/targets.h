/* What is being watched: finding the targets of each watch, and sampling them. */
#pragma once

#include "capture/sampler/sampler.h"
#include "collector/config/condition.h"
#include "collector/config/settings.h"
#include "collector/store/recorder.h"

/* One condition of one watch, on one target. It outlasts a reload in which both stay. */
struct alarm {
	char *watch;
	struct condition condition;
	int notifier;	   /* the kernel's, for pressure; or 0 */
	uint64_t since;	   /* when the condition began to hold; for "every", when it was last due */
	uint64_t due_at;   /* when it was found due; 0 if it is not */
	uint64_t fired_at; /* 0 if it never has */
	double value;	   /* the sample that made it due */
	bool is_spent;	   /* it has fired, and the condition has not cleared since */
	bool was_dropped;  /* a drop has been counted since the condition began to hold */
	bool is_wanted;
};

struct target {
	char *name;		/* as the recorder knows it */
	struct process process; /* not open, for a cgroup */
	struct sampler sampler;
	struct ring ring;
	VEC(struct alarm) alarms;
	uint64_t oom_kills;
	uint64_t opened_at, sampled_at;
	bool is_there, is_wanted;
};

enum { TARGETS_MAX = 1024 };

struct targets {
	struct target *items;
	size_t len, capacity;
	int recorder;
	size_t ring_capacity;
	struct ids examined; /* the processes that need no new look */
	struct ids recent;   /* those of the last search */
	bool is_overfull;
};

void targets_release(struct targets *all);

/*
 * Adds the targets that have appeared. A full search also looks again at every process, and drops
 * the alarms and targets that the watches no longer have.
 */
MUST_USE bool targets_search(struct targets *all, const struct section *watches, size_t count,
			     bool is_full, struct err *e);
/* Opens the target's files again. Returns whether the target is there. */
bool target_reopen(struct target *t);
/* Drops a process that has gone at once, and a cgroup after `timeout_ns`, as it may come back. */
void targets_sweep(struct targets *all, uint64_t timeout_ns);
