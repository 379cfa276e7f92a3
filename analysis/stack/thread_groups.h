/* Threads that have the same stack and wait, so that a thousand idle workers are shown once. */
#pragma once

#include "analysis/stack/stack_lines.h"

enum { GROUP_NAMED_MAX = 3 };

struct thread_group {
	const struct thread
		*named[GROUP_NAMED_MAX]; /* the first few; the very first is never NULL */
	size_t count;
};

struct thread_groups {
	LIST_MEMBERS(struct thread_group);
};

/*
 * The groups are in the order of their first threads, but a runtime's own come last. A thread that
 * crashed has the first group to itself. The list belongs to `arena`, and borrows the threads.
 */
struct thread_groups threads_grouped(const struct evidence *ev, enum folding folding,
				     struct arena *arena);
/* 3 threads: 12 "a", 13 "b", 14 "c", in futex */
void group_text(struct buf *out, const struct thread_group *group);
