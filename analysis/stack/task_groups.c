#include "analysis/stack/task_groups.h"

#include "analysis/stack/own_frames.h"
#include "base/data/index.h"

static void add_key(struct buf *key, const struct task *task)
{
	buf_printf(key, "%s,%lu,%d,", text_or(task->state, ""), task->tid.value,
		   task->stack_complete.value);
	frame_text(key, &task->created_by, FRAME_FULL);
	stack_add_key(key, &task->frames, FOLD_NOTHING);
}

static int by_interest(const void *a, const void *b)
{
	const struct task_group *x = a, *y = b;

	if (x->has_own != y->has_own)
		return x->has_own ? -1 : 1;
	return x->count != y->count ? compare_u64(y->count, x->count)
				    : compare_u64(x->named[0]->id, y->named[0]->id);
}

static void join(struct task_group *group, const struct task *task)
{
	ARRAY_EACH(named, group->named)
		if (!*named) {
			*named = task;
			break;
		}
	group->count = add_capped(group->count, MAX(task->count, 1));
}

struct task_groups tasks_grouped(const struct evidence *ev, struct arena *arena)
{
	SCOPED(index) by_stack = { 0 };
	struct task_groups groups = { 0 };

	VEC_EACH(task, &ev->tasks) {
		SCOPED(buf) key = { 0 };
		size_t place = 0;
		add_key(&key, task);
		if (key.failed || !index_add(&by_stack, buf_span(&key), &place)) {
			arena->failed = true;
			break;
		}
		if (place >= groups.len &&
		    !LIST_PUSH(arena, &groups,
			       (struct task_group){ .has_own = frames_have_own(&task->frames) }))
			break;
		join(&groups.items[place], task);
	}
	VEC_SORT(&groups, by_interest);
	return groups;
}

void task_group_text(struct buf *out, const struct task_group *group)
{
	const struct task *first = group->named[0];
	size_t named = 0;

	if (group->count == 1)
		buf_add_text(out, "goroutine ");
	else
		buf_printf(out, "%lu goroutines: ", group->count);
	for (; named < GROUP_NAMED_MAX && group->named[named]; named++)
		buf_printf(out, "%s%lu", named > 0 ? ", " : "", group->named[named]->id);
	buf_add_text(out, group->count > named ? ", ..." : "");
	if (!first)
		return;
	if (first->state)
		buf_printf(out, ", %s", first->state);
	if (first->tid.is_known)
		buf_printf(out, ", on thread %lu", first->tid.value);
}

uint64_t tasks_count(const struct evidence *ev)
{
	uint64_t count = 0;

	VEC_EACH(task, &ev->tasks)
		count = add_capped(count, MAX(task->count, 1));
	return count;
}
