/*
 * The flight recorder: a ring of samples for each watched target, in a file in memory. Any capture
 * by the same user can read it, so a crash needs nothing of `watch` at that moment.
 */
#pragma once

#include "base/sys/io.h"
#include "bundle/evidence/evidence.h"
#include "bundle/evidence/metrics.h"

enum { RING_SAMPLES_MAX = 4096 };

/* A ring is live for as long as its writer holds the file's lock. */
struct ring {
	int fd;
	char name[48];
	size_t capacity, written;
};

/* The name of a target that is a process. A cgroup's name is its path. */
struct path recorder_process_name(uint64_t pid, uint64_t start_ticks);

/* Makes the folder, and clears what killed watchers have left in it. */
MUST_USE bool recorder_open(int *folder, struct err *e);
MUST_USE bool ring_open(struct ring *r, int folder, const char *target, size_t capacity,
			struct err *e);
void ring_add(struct ring *r, const struct sample *s);
void ring_delete(struct ring *r, int folder);

/* Sets `history`, if the process, its cgroup or an ancestor of that is watched. */
void recorder_attach(struct evidence *ev);
