/* Uploading the store's bundles. An upload can be killed at any moment, and run again. */
#pragma once

#include "base/data/text.h"
#include "collector/remote/rclone.h"

struct shipping {
	const struct home *home;
	const struct remote *remote;
	text_printer *notify;
	void (*report)(void *context, const char *remote_path, uint64_t size);
	void *context;
	struct progress *progress; /* or NULL */
};

/* Ships each bundle that is not marked as being on that remote, oldest first. */
MUST_USE bool ship_store(const struct shipping *s, struct err *e);
