/* The processes of an incident that are alike, and the workers that differ from the rest. */
#pragma once

#include "bundle/evidence/evidence.h"

struct members {
	struct evidence *items;
	size_t len, capacity;
};

/* Children of one parent that run one program, and whose threads are in the same functions. */
struct process_group {
	LIST(const struct evidence *) processes;
	struct texts doings; /* where their threads are, each place once */
};

struct process_groups {
	LIST_MEMBERS(struct process_group);
};

struct difference {
	const struct evidence *process;
	const char *text;
};

struct differences {
	LIST_MEMBERS(struct difference);
};

/* These belong to `arena`, and borrow the members. */
struct process_groups processes_grouped(const struct members *members, struct arena *arena);
/* A difference is no fault: a worker that is serving a request differs from the idle ones. */
struct differences differences_among(const struct process_groups *groups, struct arena *arena);

/* Adds the first few places of the group, leaving out those that `others` has. That may be NULL. */
void group_add_doings(struct buf *out, const struct process_group *group,
		      const struct process_group *others);
