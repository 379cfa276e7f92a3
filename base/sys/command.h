/* Running a command that the config names, with no shell. */
#pragma once

#include "base/data/buf.h"
#include "base/data/vec.h"

#define COMMAND_SEARCH_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* Splits `line` at white space outside quotes, and drops the quotes. Bad syntax is ERR_USAGE. */
MUST_USE bool command_split(const char *line, struct strings *words, struct err *e);

/* Checks that the command's program exists, and is found from any working directory. */
MUST_USE bool command_check(const char *line, struct err *e);

/*
 * Runs the command with `variables` (NAME=VALUE) and a standard PATH as its whole environment. Its
 * output is added to `out`, even after a failure. Past `limit` bytes or the deadline, its whole
 * process group is killed.
 */
MUST_USE bool command_run(const char *line, const struct strings *variables, size_t limit,
			  uint64_t deadline, struct buf *out, struct err *e);
