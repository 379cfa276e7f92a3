/* Which processes on the host have a pipe, a socket or a file open. */
#pragma once

#include "capture/process.h"

struct opener {
	uint64_t key; /* a hash of the descriptor's target, as /proc spells it */
	pid_t pid;
	int fd;
};

/* The host's descriptors are listed once, when they are first needed. */
struct openers {
	VEC(struct opener) all; /* in the order of their keys */
	bool was_listed;
	bool is_partial; /* there were too many, or some were not ours to see */
};

void openers_release(struct openers *o);

struct opener_range {
	const struct opener *items;
	size_t len;
};

struct opener_range openers_of(struct openers *o, const char *target);
/* Whether the descriptor is open for reading (S_IRUSR) or for writing (S_IWUSR). */
bool opener_may(const struct opener *opener, mode_t access);
/* Whether a lock on the file is held through that descriptor. */
bool opener_has_lock(const struct opener *opener);
