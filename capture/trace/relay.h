/*
 * Passing on to a command, once, the signals that are sent to the process that stands in for it.
 * A signal that is sent to their whole process group reaches the command without our help. The
 * tracer is in that group too, and so can tell.
 */
#pragma once

#include <signal.h>

#include "base/macros.h"

/* What the stand-in sends to the tracer. */
struct sent_signal {
	int number;
	pid_t sender;
};

struct relay {
	/*
	 * For each signal, how often it has reached the tracer and the command, and from whom. What
	 * the command sends itself is kept apart, since a pager answers SIGTSTP by sending it
	 * again.
	 */
	struct receipt {
		unsigned count;
		pid_t sender;
	} by_tracer[NSIG], by_command[NSIG], by_command_from_itself[NSIG];
	struct sent_signal owed; /* its number is 0 if there is none */
};

/* The signals that are passed on, and SIGCHLD. The stand-in and the tracer block them. */
sigset_t relay_signals(void);

void relay_note_own(struct relay *r, struct sent_signal s);
/* Call it for each thread that stops with a signal. */
void relay_note_delivery(struct relay *r, pid_t command, pid_t tid);
/* Takes a signal from the stand-in. Handle every stop that is waiting, then call relay_send. */
void relay_accept(struct relay *r, pid_t command, struct sent_signal s);
void relay_send(struct relay *r, pid_t command);
