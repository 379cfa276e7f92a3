/* Running a command of the config's, with no shell. */
#pragma once

#include "base/data/buf.h"
#include "base/data/vec.h"

/* Splits at white space. Quotes of either kind keep it, and are dropped. Faults are ERR_USAGE. */
MUST_USE bool command_split(const char *line, struct strings *words, struct err *e);

/* Whether its program is there, wherever it is run from. */
MUST_USE bool command_check(const char *line, struct err *e);

/*
 * Runs it with `variables` (NAME=VALUE) and a standard PATH as its whole environment, and adds what
 * it writes to `out`, also after a failure. Past `limit` bytes or the deadline, it is killed with
 * all that it has started.
 */
MUST_USE bool command_run(const char *line, const struct strings *variables, size_t limit,
			  uint64_t deadline, struct buf *out, struct err *e);
