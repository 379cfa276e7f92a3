/* Getting one bundle onto a remote, whole, without ever writing over another. */
#pragma once

#include "collector/remote/rclone.h"

struct upload {
	const struct remote *remote;
	const char *name;
	int fd; /* borrowed */
	uint64_t size;
	struct progress *progress; /* or NULL */
	bool is_atomic;		   /* as remote_is_atomic says */
};

/* Whether a file appears on the remote only once it is whole, as in a bucket. */
MUST_USE bool remote_is_atomic(const struct remote *r, bool *out, struct err *e);

/*
 * Succeeds only if the remote copy has been read back and found right, whether this call made it
 * or an earlier one. Something else of that name is EEXIST, and stays as it is. A remote that
 * does not answer at all is EHOSTDOWN.
 */
MUST_USE bool upload_bundle(const struct upload *u, struct err *e);
