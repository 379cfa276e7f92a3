/* Which processes may have a name that they lacked before, at a cost that is bounded. */
#pragma once

#include "capture/process.h"

struct census_entry {
	uint64_t pid;
	char comm[16];
	bool is_new;	 /* it was first seen by the last census */
	bool is_settled; /* its name is not worth checking again */
};

struct census {
	VEC(struct census_entry) entries; /* in the order of their PIDs */
	pid_t next_turn;		  /* where the next check of old processes begins */
};

void census_release(struct census *c);
/* Lists the processes that are new, and some that have exec'd or renamed themselves; or all. */
MUST_USE bool census_take(struct census *c, bool lists_all, struct ids *out, struct err *e);
/* Stops checking a process for a new name. */
void census_settle(struct census *c, pid_t pid);
