/* Where a mapping's pages are while the process does not have them mapped in. */
#pragma once

#include "capture/memory/mappings.h"

enum backing_kind {
	BACKING_NONE,	/* such a page is zeros, unless the page tables say that it is in swap */
	BACKING_FILE,	/* reading the page through the process fills only the page cache */
	BACKING_TMPFS,	/* the page can be read from `fd`, which leaves the process as it is */
	BACKING_HIDDEN, /* in shared memory that we cannot open, where a read may allocate it */
};

struct backing {
	enum backing_kind kind;
	int fd;
};

/* The devices of the file systems that are known to lie in memory. */
struct tmpfs_devices {
	uint64_t *items;
	size_t len, capacity;
};

void backing_release(struct backing *b);
void tmpfs_devices_release(struct tmpfs_devices *d);

/* Adds those that the process with this folder in /proc has mounted, and the kernel's own. */
MUST_USE bool tmpfs_devices_read(struct tmpfs_devices *d, int dir, struct err *e);

struct backing backing_of(const struct mapping *m, int dir, const struct tmpfs_devices *known);
