/*
 * A child with a process's own ids and no capabilities, which opens and reads the files that
 * the process names. So it gets only what the process could, and a file server that hangs
 * costs us a deadline.
 */
#pragma once

#include "base/data/reader.h"
#include "base/sys/child.h"
#include "base/sys/io.h"
#include "base/sys/privilege.h"

struct deputy {
	struct credentials ids; /* its groups are borrowed */
	struct child child;	/* started when first needed */
	unsigned timeouts;
	uint64_t waited_ns;
};

/* A regular file that is open for reading. */
struct deputy_file {
	struct deputy *deputy;
	int fd;
	struct file_id id;
};

void deputy_release(struct deputy *d);
void deputy_file_release(struct deputy_file *f);

enum last_link { LINK_FOLLOW, LINK_REFUSE };

/* Opens `path` as if the folder `root` were the root, through no magic link. */
MUST_USE bool deputy_open(struct deputy *d, int root, const char *path, enum last_link last,
			  struct deputy_file *out, struct err *e);
/* Opens the file that `handle` refers to, if the deputy may read it. */
MUST_USE bool deputy_reopen(struct deputy *d, int handle, struct deputy_file *out, struct err *e);
/* Opens it with our own ids, for the deputy to read. */
MUST_USE bool deputy_entrust(struct deputy *d, int handle, struct deputy_file *out, struct err *e);

/* For one thread at a time. */
struct reader deputy_reader(struct deputy_file *f);
