/* What a sleeping thread has asked of the kernel, from /proc. Nothing here stops it. */
#pragma once

#include "bundle/evidence/thread.h"
#include "capture/process.h"

enum { CALL_ARGUMENTS = 6 };

enum call_kind {
	CALL_OTHER,
	CALL_READ,
	CALL_WRITE,
	CALL_CONNECT,
	CALL_LOCK_FILE,
	CALL_WAIT_FOR_CHILD,
	CALL_SEMAPHORE, /* of System V */
	CALL_SHARED_FUTEX,
};

struct blocked_call {
	enum call_kind kind;
	uint64_t number, arguments[CALL_ARGUMENTS];
	int fd;	     /* for the first four kinds */
	pid_t child; /* in the process's own namespace; 0 for any */
	bool has_timeout;
};

/* False if the thread is running, or is in no call. `memory` is the process's mem file, or 0. */
MUST_USE bool blocked_call_read(const struct process *p, pid_t tid, int memory,
				struct blocked_call *out);
