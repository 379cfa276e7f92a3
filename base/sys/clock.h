/* Clocks and deadlines, in nanoseconds. A deadline is a time on the monotonic clock. */
#pragma once

#include <time.h>

#include "base/data/units.h"

uint64_t clock_ns(clockid_t clock);

static inline uint64_t clock_now(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

/* The processor time that we, and the children that we have collected, have used. */
uint64_t clock_cpu_ns(void);

static inline uint64_t deadline_in(uint64_t ns)
{
	return add_capped(clock_now(), ns);
}

static inline bool deadline_passed(uint64_t deadline)
{
	return clock_now() >= deadline;
}

struct timespec timespec_of(uint64_t ns);
void clock_sleep(uint64_t ns);

/* Waits for poll `events` on `fd`, or for a hang-up. False if the deadline comes first. */
bool deadline_poll(int fd, short events, uint64_t deadline);

/*
 * Keeps SIGTERM, SIGINT and SIGHUP pending instead of fatal, so that long work can notice
 * them with interrupt_pending and end in good order.
 */
void interrupt_defer(void);
bool interrupt_pending(void);

/* For each step of long work: ERR_DEADLINE after the deadline, or else ERR_INTERRUPTED. */
MUST_USE bool deadline_check(uint64_t deadline, struct err *e);
