/* Goroutines that have the same stack, state and creator, so that they are shown once. */
#pragma once

#include "analysis/stack/thread_groups.h"

struct task_group {
	const struct task *named[GROUP_NAMED_MAX]; /* the first few; the very first is never NULL */
	uint64_t count;
	bool has_own; /* frames of the program's own */
};

struct task_groups {
	LIST_MEMBERS(struct task_group);
};

/*
 * Those with the program's own frames come first, and of those the largest. The list belongs to
 * `arena`, and borrows the tasks.
 */
struct task_groups tasks_grouped(const struct evidence *ev, struct arena *arena);
/* 40 goroutines: 7, 8, 9, ..., chan receive */
void task_group_text(struct buf *out, const struct task_group *group);
uint64_t tasks_count(const struct evidence *ev);
