/* What the kernel tells its handler, and the core_pattern that asks for it. */
#pragma once

#include <sys/types.h>

#include "base/data/vec.h"
#include "collector/config/home.h"

/* The strings are borrowed from the command line. An argument that was not given is 0 or NULL. */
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

/*
 * Before Linux 5.3, the kernel splits the thread's name into arguments at its white space. Copies
 * `words`, joining to "e=" each word that may be from the name, so that none passes for a setting
 * or an option. Both lists end in NULL.
 */
MUST_USE bool crash_args_rejoin(char *const *words, struct strings *out, struct err *e);
/* Reads KEY=VALUE words. Unknown keys and empty values are skipped. */
MUST_USE bool crash_args_parse(const struct strings *words, struct crash_args *out, struct err *e);

/* The core_pattern that runs `program` for this home. An unusable path is ERR_USAGE. */
MUST_USE bool pattern_format(const char *program, const struct home *h, struct path *out,
			     struct err *e);
/* If the pattern runs inquest, splits it into the program and the words after "crash". */
bool pattern_split(struct span pattern, struct path *program, struct strings *words);
