/* The flight recorder and the triggers: the only part of inquest that stays running. */
#pragma once

#include "collector/pipeline/request.h"

struct watch_options {
	const struct request *request;
	struct config *config;	     /* the request's; SIGHUP replaces its content */
	const struct section *watch; /* the command line's; NULL for those of the config */
	uint64_t count;		     /* of captures, after which to end */
	bool (*approve)(const void *context, struct err *e);
};

/* Until SIGTERM or SIGINT, that count, or the end of a process that was named by its PID. */
MUST_USE bool watch_run(struct watch_options options, struct err *e);
