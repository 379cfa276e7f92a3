/* A private folder for plaintext, which is deleted when this process ends, even by SIGKILL. */
#pragma once

#include "base/sys/child.h"
#include "base/sys/io.h"

struct scratch {
	struct path path;
	int dir;	      /* locked, so that a later run can tell that the folder is in use */
	struct child cleaner; /* deletes the folder if this process is killed */
};

void scratch_release(struct scratch *s);
/* Makes the folder in `parent`, or on a tmpfs if that is NULL. No room for `bytes` is ENOSPC. */
MUST_USE bool scratch_open(struct scratch *s, const char *parent, uint64_t bytes,
			   uint64_t spare_memory, struct err *e);
