/* perf events and their rings. They are only descriptors, so the kernel ends them if we die. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "base/data/buf.h"
#include "base/data/vec.h"

enum { PERF_EVENTS_MAX = 1 << 14 };

struct perf_ring {
	int owner; /* the CPU or the thread whose events it takes */
	int fd;	   /* borrowed from its group */
	uint8_t *area;
	size_t data_bytes;
};

/* Events whose samples have one layout, and the rings that they share. */
struct perf_group {
	VEC(int) fds;
	VEC(struct perf_ring) rings;
	uint64_t lost; /* records lost, as the rings have reported */
	struct buf wrapped;
	pid_t pid; /* of the threads that perf_follow is given; the caller sets it */
};

void perf_group_release(struct perf_group *g);

/*
 * Opens an event on CLOCK_MONOTONIC. A refusal's text says how to lift it; a dead thread is ESRCH.
 */
MUST_USE bool perf_open(struct perf_group *g, struct perf_event_attr attr, pid_t tid, int cpu,
			struct err *e);
/*
 * Has the event that was opened last write to the ring of its CPU or its thread. The owner's first
 * event gets a new ring, of as much of `bytes` as we may lock.
 */
MUST_USE bool perf_use_ring(struct perf_group *g, int owner, size_t bytes, struct err *e);

/*
 * Opens the event for these threads and those that they start, with a ring for each online CPU.
 * `filter` may be NULL.
 */
MUST_USE bool perf_follow(struct perf_group *g, struct perf_event_attr attr, const char *filter,
			  const pid_t *tids, size_t count, struct err *e);

struct perf_record {
	uint32_t type;
	uint16_t misc;
	struct span body;
};

/* Waits for at most `ns`, or until an event that has `wakeup_events` has written a sample. */
void perf_wait(const struct perf_group *g, uint64_t ns);
void perf_drain(struct perf_group *g, void (*visit)(void *context, struct perf_record record),
		void *context);
void perf_enable(const struct perf_group *g, bool is_enabled);
/* How many records did not fit. Call it after the last drain. */
uint64_t perf_lost(const struct perf_group *g);
/* The sum of the group's counts. */
uint64_t perf_count(const struct perf_group *g);

/* Has the event follow the threads that its thread starts, but no child process. */
void perf_inherit_threads(struct perf_event_attr *attr);
