/* The config's commands: `attach`, whose output joins the process's own logs, and `on-capture`. */
#pragma once

#include "collector/pipeline/request.h"

/* Runs each command, and attaches what it writes. None runs past `deadline`. */
void hooks_attach(const struct strings *commands, const struct label *label, uint64_t deadline,
		  struct evidence *ev);
/* `event` has the label's keys, and what else is told of the new bundle. A failure goes to the
 * request's `notify`. */
void hooks_announce(const char *command, const json_t *label, json_t *event,
		    const struct request *r);

/* Adds INQUEST_PID and the like, for each string, number and flag of the object. */
MUST_USE bool hooks_add_variables(struct strings *variables, json_t *object, struct err *e);
