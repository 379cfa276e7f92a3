/* What the kernel tells its handler, and the core_pattern that asks for it. */
#pragma once

#include <sys/types.h>

#include "base/data/vec.h"
#include "collector/config/home.h"

/* It borrows the arguments. What was not given is 0 or NULL. */
struct crash_args {
	pid_t pid, tid;
	bool has_ids;
	uid_t uid;
	gid_t gid;
	int signal;
	bool is_for_root_only; /* the dump mode is not 1 */
	int pidfd;
	const char *thread_name;
	const char *home, *store;
};

/* Reads KEY=VALUE words. Keys that it does not know, and empty values, are passed over. */
MUST_USE bool crash_args_parse(const struct strings *words, struct crash_args *out, struct err *e);

/* The pattern that has the kernel run `program` for this home. One that cannot work is ERR_USAGE.
 */
MUST_USE bool pattern_format(const char *program, const struct home *h, struct path *out,
			     struct err *e);
/* If it is one of ours, splits it into the program and the words after "crash". */
bool pattern_split(struct span pattern, struct path *program, struct strings *words);
