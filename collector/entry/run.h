/* Running a command, and capturing whichever of its processes crash. */
#pragma once

#include "collector/pipeline/request.h"

struct run_outcome {
	int status;	   /* the command's, as from wait */
	bool lacks_a_core; /* a crash was lost, or its core is not complete */
};

/*
 * `out` is always set. It fails only if the command cannot be started: a capture that fails is told
 * to `notify`. The request's functions are called in a child process.
 */
MUST_USE bool run_command(const struct request *request, char *const *argv, struct run_outcome *out,
			  struct err *e);
