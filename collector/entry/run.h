/* Running a command, and capturing whichever of its processes crash. */
#pragma once

#include "collector/entry/exits.h"
#include "collector/pipeline/request.h"

struct run_options {
	char *const *argv;
	enum exit_rule on_exit;
	uint64_t timeout_ns; /* 0 for none */
};

struct run_outcome {
	int status;	   /* the command's, as from wait */
	bool lacks_a_core; /* a crash was lost, or its core is not complete */
	bool has_timed_out;
};

/*
 * `out` is always set. It fails only if the command cannot be started: a capture that fails is told
 * to `notify`. The request's functions are called in a child process.
 */
MUST_USE bool run_command(const struct request *request, struct run_options options,
			  struct run_outcome *out, struct err *e);
