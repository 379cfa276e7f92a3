/* The config's commands: `attach`, whose output joins the process's own logs, and `on-capture`. */
#pragma once

#include "collector/pipeline/request.h"

/* Runs each command, and attaches what it writes. None runs past `deadline`. */
void hooks_attach(const struct strings *commands, const struct label *label, uint64_t deadline,
		  struct evidence *ev);
/* For the bundle at `path`, which is in the store. A failure goes to the request's `notify`. */
void hooks_announce(const char *command, const struct label *label, const char *path,
		    const struct request *r);
