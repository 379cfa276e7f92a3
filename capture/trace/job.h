/*
 * Running a traced command so that our own parent, such as a shell, sees what it would see of the
 * command alone.
 *
 * The calling process is the command's parent, and stands in for it: it stops when the command
 * stops, and passes signals on. A second child is the tracer. Job control never stops that one, so
 * a program can act on SIGTSTP. If the tracer dies, the command runs on untraced.
 */
#pragma once

#include "capture/trace/follow.h"
#include "capture/trace/tee.h"

/* What stands in for the command's exit status if it cannot be started. */
enum { EXIT_CANNOT_RUN = 125, EXIT_NOT_EXECUTABLE = 126, EXIT_NOT_FOUND = 127 };

struct job_task {
	char *const *argv;
	/* Called in the command's process, before the exec. */
	void (*prepare)(void *context);
	/* Called in the tracer, to follow the command to its end. Returns the tracer's verdict. */
	bool (*trace)(struct follow *f, void *context);
	void *context;
	struct tee *tee; /* if set, it is started for the command's standard error */
	/* Called once the command has run for so long, unless that is 0, and the tracer has ended.
	 */
	void (*expire)(pid_t command, void *context);
	uint64_t timeout_ns;
};

struct job_outcome {
	int status;	  /* as from wait; if the exec fails, it says how, as `env` would */
	bool is_approved; /* the tracer has returned true */
	bool has_expired;
	int tracer_signal; /* the signal that has killed the tracer, or 0 */
};

/* Waits for the command and the tracer. Fails if the command cannot be started. Always sets `out`.
 */
MUST_USE bool job_run(const struct job_task *task, struct job_outcome *out, struct err *e);

/* Dies of SIGINT if the command did, since a shell leaves a loop or a script only then. */
void job_pass_on_interrupt(int status);
