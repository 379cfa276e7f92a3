/* Finding the process that somebody means. */
#pragma once

#include "capture/process.h"

enum target_kind { TARGET_NAME, TARGET_UNIT, TARGET_CONTAINER };

bool target_matches(const struct process *p, enum target_kind kind, const char *text);
/* Whether the cgroup is that of the unit or container, or is beneath it. */
bool target_matches_cgroup(struct span path, enum target_kind kind, const char *text);

/*
 * A name is a PID, a program's name, or its path. For a unit or a container, this finds the
 * process that the others descend from. No match is ESRCH. Several are ERR_USAGE, and are listed
 * in `candidates`.
 */
MUST_USE bool target_find(enum target_kind kind, const char *text, pid_t *out,
			  struct strings *candidates, struct err *e);
/* All the processes of a unit or a container, or of a name. No match is ESRCH. */
MUST_USE bool target_find_all(enum target_kind kind, const char *text, struct ids *out,
			      struct err *e);
