/* Finding the process that somebody means. */
#pragma once

#include "capture/process.h"

enum target_kind { TARGET_NAME, TARGET_UNIT, TARGET_CONTAINER };

bool target_matches(const struct process *p, enum target_kind kind, const char *text);

/*
 * A name is a PID, or that of a program or its path. Of a unit or container it finds the process
 * that the others descend from. None is ESRCH; several are ERR_USAGE, and listed in `candidates`.
 */
MUST_USE bool target_find(enum target_kind kind, const char *text, pid_t *out,
			  struct strings *candidates, struct err *e);
