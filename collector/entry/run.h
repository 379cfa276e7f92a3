/* Running a command, and capturing whichever of its processes crash. */
#pragma once

#include "collector/pipeline/request.h"

/*
 * `status` is always set, to what our own exit status should be. It fails only if the command
 * cannot be started: a capture that fails is told to `notify`, and counted in `lost`.
 */
MUST_USE bool run_command(const struct request *request, char *const *argv, int *status,
			  size_t *lost, struct err *e);
