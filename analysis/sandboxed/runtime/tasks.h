/* The answer to ASK_TASKS, in which a hundred thousand like goroutines take little room. */
#pragma once

#include "analysis/sandboxed/walk.h"

struct found_task {
	uint64_t id;
	struct span state;
	uint32_t tid;		     /* of the thread that runs it; or 0 */
	struct walked_frame creator; /* all zeros if it has none */
	const struct walk *walk;     /* its frames, `is_whole` and `wait` */
	uint8_t switches;	     /* how often it has stopped running; this wraps */
};

struct listed_task {
	uint64_t id, count;
	struct buf description;
};

struct task_list {
	struct subject *subject;
	uint64_t deadline;
	VEC(struct listed_task) tasks;
	struct index stacks, kinds;
	VEC(size_t) last_of_kind; /* its place in `tasks` */
	size_t bytes;
	uint64_t found, dropped;
};

void task_list_release(struct task_list *list);
/* False if time has run out, which is a gap: the reader must then stop. */
MUST_USE bool task_list_add(struct task_list *list, const struct found_task *task);
void task_list_format(const struct task_list *list, struct buf *out);
