/* Tracing a command, with its children and threads, to see it about to crash. */
#pragma once

#include "base/err.h"
#include "capture/trace/fatal.h"
#include "capture/trace/relay.h"

/* The caller sets the first three members. */
struct follow {
	pid_t command;
	pid_t stand_in; /* the command's parent and ours; job.h says what it does */
	int socket;	/* borrowed; the stand-in sends each `struct sent_signal` to it */
	int signals;
	struct relay relay;
	bool is_stopped; /* the command, by job control */
	bool has_ended;	 /* the command, or the stand-in */
	/* Says whether a failing exit counts as a crash. If it is NULL, none does. */
	bool (*wants_exit)(void *context, const struct fatal_signal *exit);
	void *context;
	pid_t excused_pid; /* the last process whose exit did not */
	pid_t dying_pid;   /* a process whose crash has been reported, and is under way */
};

void follow_release(struct follow *f);

/* The caller has blocked relay_signals. */
MUST_USE bool follow_attach(struct follow *f, struct err *e);
/* Lets the command run to a fatal signal, or to an exit that is wanted. False once it has ended. */
bool follow_until_fatal(struct follow *f, struct fatal_signal *out);
/*
 * Lets the signal take its course, and waits for the process to end if it does. The kernel writes
 * no core, unless the signal was delivered already.
 */
void follow_deliver(struct follow *f, const struct fatal_signal *s);
