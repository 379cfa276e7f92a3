/* What is left of a transfer that returned in part, as a list of system calls that complete it. */
#pragma once

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "capture/trace/call.h"

/* Every address is one in the thread's memory. remainder_code relies on the order of members. */
struct step {
	struct system_call call;
	uint64_t tally; /* the address of a 32-bit count, to which a result above 0 is added */
	/* The next step is taken only if this is the result, and the check holds. */
	int64_t expected;
	struct check {
		uint64_t address, mask, value;
	} check;
	uint64_t original; /* the address of the remainder's `original` */
};

enum { WAIT_STEPS = 2, TRANSFER_STEPS_MAX = 3 };

/* It is copied to the thread's stack, where the calls use the members that follow `original`. */
struct remainder {
	struct step steps[WAIT_STEPS + TRANSFER_STEPS_MAX];
	struct returning_call original; /* to which the thread returns */
	uint64_t unused_tally;
	struct pollfd awaited;
	struct timespec timeout;
	struct stat status;
	struct iovec piece;
	struct msghdr messages[2];
};

/* Whether calls of this kind can return in part because a signal is pending. */
bool remainder_may_exist(const struct returning_call *c);

/* Where a remainder and its code will be in the thread's memory. */
struct remainder_place {
	uint64_t address, call_end;
};

/*
 * Works out the rest of the call `c` of a stopped thread. False if the call would have returned as
 * it did anyway, or if there is no safe way to go on with it.
 */
MUST_USE bool remainder_plan(struct remainder *out, pid_t tid, const struct returning_call *c,
			     struct remainder_place place);
