/* Who waits for whom, among threads, tasks and processes. */
#pragma once

#include "bundle/evidence/thread.h"

/* A process, or one of its threads or tasks. All is unknown if nobody is known to be there. */
struct party {
	struct number pid, tid, task;
	json_t *unknown;
};

struct wait_edge {
	enum wait_kind kind;
	struct party waiter, holder;
	struct number count; /* if the waiter stands for like tasks */
	struct address lock;
	const char *type;   /* the class of a runtime's lock */
	const char *object; /* a file, a pipe, or the address of a peer */
	bool has_timeout, holder_has_ended;
	struct flag moved; /* the waiter ran during the interval */
	/* For a socket: */
	bool unanswered;		    /* the waiter was the last to send */
	struct number silent_ns;	    /* since anything was sent or received */
	struct number unread_bytes;	    /* that were sent, and that the peer has not read */
	struct number backlog, backlog_max; /* of a peer that has not accepted the connection */
	json_t *unknown;
};

/* The waits that only the kernel knows of. The capture finds these, and reading adds the others. */
static inline bool wait_is_of_kernel(const struct wait_edge *edge)
{
	return edge->kind >= WAIT_FILE_LOCK;
}

/* A process at one end of a wait. It may be another team's, so this is all that is kept of it. */
struct related_process {
	uint64_t pid;
	struct number start_ticks, thread_count;
	const char *name, *unit;
	enum thread_state state;
	const char *syscall; /* of its main thread */
	json_t *unknown;
};
