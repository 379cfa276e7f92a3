/* What the user, or the kernel, has asked for. */
#pragma once

#include "base/data/progress.h"
#include "base/sys/io.h"
#include "bundle/evidence/evidence.h"
#include "collector/config/config.h"

/* It borrows all that it points to. */
struct request {
	const struct home *home;
	const struct config *config;
	bool config_is_fallback; /* the real config is broken */
	/* The kernel started us. Nobody is there to take a new key, and a crash may be in a loop.
	 */
	bool is_unattended;
	const struct section *flags;
	const char *output; /* NULL for the store */
	const char *reason, *incident;
	const struct trigger *trigger; /* what a watch has seen; or NULL */
	/* `notify` hears what the user should know, and `report` hears of each bundle. */
	void (*notify)(void *context, const char *text);
	void (*report)(void *context, const char *path, const struct evidence *ev);
	void *context;
	struct progress *progress; /* or NULL */
};

PRINTF(2, 3) void request_notify(const struct request *r, const char *format, ...);
/* `output`; or if that file has content, the first of FILE.2, FILE.3 and so on that has none. */
struct path request_free_output(const struct request *r);
