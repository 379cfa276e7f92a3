/* Taking crashes from the kernel's coredump socket, each in a process of its own. */
#pragma once

#include "base/data/text.h"
#include "collector/config/home.h"

struct listening {
	const struct home *home;
	text_printer *tell;
	void (*stored)(const char *path);
};

/* Returns after SIGTERM, SIGINT or SIGHUP. The handlers that are under way then go on. */
MUST_USE bool listen_for_crashes(const struct listening *options, struct err *e);
