/* The kernel's counters as shares of an interval or of a limit. */
#pragma once

#include "bundle/evidence/counters.h"

/* Rounded, and at most 100; 0 if `whole` is 0. */
uint64_t percent_of(uint64_t part, uint64_t whole);
/* As percent_of, where a number that is unknown or unlimited counts as 0. */
uint64_t number_percent(struct number part, struct number whole);

/* A plain count, for where size_phrase or duration_phrase would go. */
static inline struct phrase count_phrase(uint64_t count)
{
	return phrase_format("%lu", count);
}

/* Time that the host's CPUs waited for I/O counts as idle. Unknown without the host's counters. */
struct number host_idle_percent(const struct interval *interval);
/* The share of the interval in which some task was stalled. Unknown if that was not sampled. */
struct number stalled_percent(const struct interval *interval, enum pressure_scope scope,
			      enum resource resource);
/* Whether the kernel reported pressure on this resource at all. */
bool pressure_is_known(const struct resource_pressure *pressure);
/* The time that a thread ran or was ready to run. */
uint64_t thread_awake_ns(const struct thread_time *time);
/* It was on a CPU for 85% of the time in which it did not have to wait for one, and not briefly. */
bool thread_is_busy(const struct thread_time *time, const struct interval *interval);
