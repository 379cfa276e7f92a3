/* What is being watched: the targets, their alarms, and how long each is kept. */
#pragma once

#include "capture/logs/oom_log.h"
#include "capture/sampler/sampler.h"
#include "collector/config/condition.h"
#include "collector/store/recorder.h"

/* One condition of one watch, on one target. It outlasts a reload in which both stay. */
struct alarm {
	char *watch;
	struct condition condition;
	int notifier;	   /* the kernel's, for pressure; or 0 */
	uint64_t since;	   /* when the condition began to hold; for "every", when it was last due */
	uint64_t due_at;   /* when it was found due; 0 if it is not */
	uint64_t fired_at; /* 0 if it never has */
	double value;	   /* the sample that made it due, or the number of OOM kills */
	bool is_spent;	   /* it has fired, and the condition has not cleared since */
	bool was_dropped;  /* a drop has been counted since the condition began to hold */
	bool is_wanted;
	struct oom_victim victim; /* the first of those kills; it has no `cgroup` if unknown */
};

/* What a target's own counter says of OOM kills, beside the kernel's log. */
struct kill_count {
	uint64_t total;	     /* at the last reading; UNLIMITED if there is none to compare with */
	uint64_t unreported; /* by how much it has risen since kills_report */
	uint64_t read_at;    /* 0 if it has not been read */
	uint64_t logged_at;  /* when the log named a victim whom `total` may still lack; or 0 */
};

struct target {
	char *name;		/* as the recorder knows it */
	struct process process; /* its `pid` is 0 for a cgroup */
	struct sampler sampler;
	struct ring ring;
	VEC(struct alarm) alarms;
	struct kill_count kills;
	uint64_t sampled_at;
	bool is_there, is_wanted;
};

/* How many targets may be there, and how many cgroups that have gone keep their history. */
enum { TARGETS_MAX = 1024, GONE_MAX = 128 };

struct targets {
	struct target *items;
	size_t len, capacity;
	int recorder;
	size_t ring_capacity;
	struct sampler_limits limits; /* as last read */
};

void targets_release(struct targets *all);

struct target *targets_find(const struct targets *all, const char *name);
/* Adds a target that is not there until it is opened. It takes `process`. */
MUST_USE bool targets_add(struct targets *all, const char *name, struct process *process,
			  struct target **out, struct err *e);
/* Gives the target an alarm for each condition, or marks the one that it has as wanted. */
MUST_USE bool target_arm(struct target *t, const char *watch, const struct conditions *conditions,
			 struct err *e);
/* Sets `is_there`. A failure means only that the target will have no history. */
MUST_USE bool target_open(struct targets *all, struct target *t, struct err *e);

bool targets_are_full(const struct targets *all);
/* Makes room by treating a cgroup that has no process as gone. False if there is none. */
bool targets_give_up_empty(struct targets *all);

/* Reads each target's limits again. */
void targets_refresh(struct targets *all);
/* Follows each process into its present cgroup. The old one's unreported kills are forgotten. */
void targets_follow_moves(struct targets *all);
/*
 * Drops the targets and alarms that are not wanted, and a process that has gone. A cgroup that has
 * gone is kept for `timeout_ns`, as it may come back.
 */
void targets_sweep(struct targets *all, uint64_t timeout_ns);
