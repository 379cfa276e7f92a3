/* Getting one bundle onto a remote, whole, without ever writing over another. */
#pragma once

#include "collector/remote/rclone.h"

/* Where a remote is not a bucket, an upload has this after its name until it is complete. */
#define PARTIAL_SUFFIX ".partial"

struct upload {
	const struct remote *remote;
	const char *name;
	int fd; /* borrowed */
	uint64_t size;
	struct progress *progress; /* or NULL */
	bool is_atomic;		   /* as remote_is_atomic says */
	/* If set, upload_bundle calls this before and after, unless the remote keeps another copy.
	 */
	bool (*ensure_objects)(void *context, struct err *e);
	void *context;
};

/* Whether a file appears on the remote only once it is whole, as in a bucket. */
MUST_USE bool remote_is_atomic(const struct remote *r, bool *out, struct err *e);

/*
 * Succeeds only if the remote copy has been read back and found right, whether this call made it
 * or an earlier one. Something else of that name is EEXIST, and stays as it is. A remote that
 * does not answer at all is EHOSTDOWN.
 */
MUST_USE bool upload_bundle(const struct upload *u, struct err *e);
/*
 * The same for an object, whose name is its hash. So anything else of that name is wrong, and is
 * replaced, which sets `*was_wrong`.
 */
MUST_USE bool upload_object(const struct upload *u, bool *was_wrong, struct err *e);
/* Writes the file whatever is there, not in one step, and reads it back. */
MUST_USE bool upload_over(const struct upload *u, struct err *e);

/* These take names within the remote. A move replaces its target. */
MUST_USE bool remote_move(const struct remote *r, const char *from, const char *to, struct err *e);
MUST_USE bool remote_delete(const struct remote *r, const char *name, struct err *e);
