/* A private folder for plaintext, which goes when we do, however we go. */
#pragma once

#include "base/sys/child.h"
#include "base/sys/io.h"

struct scratch {
	struct path path;
	int dir;	      /* locked, so that a later run can tell it from one that was left */
	struct child cleaner; /* deletes it if we are killed */
};

void scratch_release(struct scratch *s);
/* In `parent`, or in memory if that is NULL. If `bytes` would not fit, it is ENOSPC. */
MUST_USE bool scratch_open(struct scratch *s, const char *parent, uint64_t bytes,
			   uint64_t spare_memory, struct err *e);
