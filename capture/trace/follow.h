/* Running a command under ptrace, with its children and threads, to see it about to crash. */
#pragma once

#include <signal.h>

#include "base/err.h"

struct follow {
	pid_t command;
	bool has_ended;
	int status;	 /* as from wait, once the command has ended */
	pid_t dying_pid; /* a process whose crash has been reported, and is under way */
};

/* A thread that is stopped with a signal that will kill its process and dump core. */
struct fatal_signal {
	pid_t tid;
	siginfo_t info;
};

/* What stands in for the command's exit status if it cannot be started. */
enum { EXIT_CANNOT_RUN = 125, EXIT_NOT_EXECUTABLE = 126, EXIT_NOT_FOUND = 127 };

/* `prepare` is called in the child. If the exec fails, `status` says how, as `env` would. */
MUST_USE bool follow_start(struct follow *f, char *const *argv, void (*prepare)(const void *),
			   const void *context, struct err *e);

/*
 * Lets the command run to a fatal signal, forwarding signals sent to us. False once it has ended.
 */
bool follow_until_fatal(struct follow *f, struct fatal_signal *out);
/* Delivers the fatal signal, and waits for the process to end. The kernel writes no core. */
void follow_deliver(struct follow *f, const struct fatal_signal *s);
