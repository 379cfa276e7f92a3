/* Finding bundles in a remote, and in all the folders beneath it. */
#pragma once

#include "analyst/catalog.h"
#include "collector/remote/rclone.h"

/* As catalog_find, by the names alone; `out` is a path within the remote. */
MUST_USE bool remote_find(const struct remote *r, const char *prefix, struct path *out,
			  struct strings *candidates, struct err *e);

/* As catalog_list, into an empty listing. Skips bundles whose names date them before `since_ns`. */
MUST_USE bool remote_list(const struct remote *r, uint64_t since_ns, struct listing *out,
			  struct err *e);
