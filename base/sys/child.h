/* A forked helper that we talk to over a socket. Trust its answers no more than its input. */
#pragma once

#include <sys/types.h>

#include "base/data/buf.h"
#include "base/data/units.h"

struct child {
	pid_t pid;
	int socket;
};

struct child_task {
	void (*run)(int socket, void *context);
	void *context;
	/* The descriptors that the child keeps. All others are closed, and 0 to 2 become /dev/null.
	 */
	const int *fds;
	size_t fd_count;
};

/* Kills and reaps the child. One that is stuck in the kernel is left behind after a moment. */
void child_release(struct child *c);

/* Waits for the child to end by itself, or for the deadline. */
void child_await(struct child *c, uint64_t deadline);

/*
 * The child has a session of its own, so the terminal's signals do not reach it. If our memory is
 * locked out of swap, so is the child's.
 */
MUST_USE bool child_start(struct child *c, const struct child_task *task, struct err *e);

/* Sends a message of any length, in either direction. `fd`, if above 0, is passed along. */
MUST_USE bool message_send_by(int socket, struct span message, int fd, uint64_t deadline,
			      struct err *e);

/* For a peer that is trusted to keep reading. */
MUST_USE static inline bool message_send(int socket, struct span message, int fd, struct err *e)
{
	return message_send_by(socket, message, fd, UNLIMITED, e);
}

/* Replaces the content of `out`. `fd` may be NULL. The other side's end is EPIPE. */
MUST_USE bool message_receive(int socket, size_t limit, uint64_t deadline, struct buf *out, int *fd,
			      struct err *e);

/* A message that says whether something worked, and if not, why. */
void outcome_send(int socket, const struct err *failure, int fd);
MUST_USE bool outcome_receive(int socket, uint64_t deadline, int *fd, struct err *e);
