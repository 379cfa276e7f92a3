#include "analysis/sandboxed/runtime/tasks.h"

#include "base/sys/clock.h"

/* So many tasks are listed each by itself. A later one is counted with the last that is like it. */
enum { SINGLE_TASKS_MAX = 1024 };

void task_list_release(struct task_list *list)
{
	VEC_EACH(task, &list->tasks)
		buf_release(&task->description);
	VEC_RELEASE(&list->tasks);
	VEC_RELEASE(&list->last_of_kind);
	index_release(&list->stacks);
	index_release(&list->kinds);
}

static void add_stack_key(struct buf *key, const struct walk *w)
{
	VEC_EACH(frame, &w->frames) {
		buf_add(key, INDEX_KEY(frame->pc));
		buf_add(key, INDEX_KEY(frame->place));
		buf_add_byte(key, frame->flags);
	}
}

/* The frames go with the first task that has them. Later ones give only the stack's number. */
static bool add_stack(struct task_list *list, const struct walk *w, struct buf *out)
{
	SCOPED(buf) key = { 0 };
	SCOPED(buf) frames = { 0 };
	size_t number = 0;

	add_stack_key(&key, w);
	const bool is_known = index_find(&list->stacks, buf_span(&key), &number);
	if (!is_known && !index_add(&list->stacks, buf_span(&key), &number))
		return false;
	buf_add_le(out, number, 4);
	if (!is_known) {
		buf_add_byte(out, walk_format_frames(w, &frames));
		buf_add_le(out, frames.len, 4);
		buf_add(out, buf_span(&frames));
	}
	return true;
}

static bool add_task(struct task_list *list, const struct found_task *task)
{
	if (list->tasks.len == TASKS_MAX || list->bytes > TASKS_ANSWER_MAX / 2 ||
	    !VEC_PUSH(&list->tasks, ERR_IGNORED, (struct listed_task){ task->id, 1 }))
		return false;
	struct buf *out = &VEC_LAST(&list->tasks)->description;
	buf_add_le(out, task->tid, 4);
	buf_add_byte(out, task->switches);
	message_add_text(out, span_slice(task->state, 0, NAME_LEN_MAX));
	runtime_wait_format(&task->walk->wait, out);
	walk_format_frame(list->subject, &task->creator, out);
	buf_add_byte(out, task->walk->is_whole);
	out->failed = !add_stack(list, task->walk, out) || out->failed;
	list->bytes += out->len;
	return true;
}

static void add_kind_key(struct buf *key, const struct found_task *task)
{
	message_add_text(key, task->state);
	buf_add(key, INDEX_KEY(task->tid));
	buf_add(key, INDEX_KEY(task->creator.pc));
	buf_add(key, INDEX_KEY(task->walk->wait.lock));
	buf_add_byte(key, task->walk->is_whole);
	add_stack_key(key, task->walk);
}

/* Returns whether an earlier task that is like this one now stands for it too. */
static bool join_like_task(struct task_list *list, const struct found_task *task)
{
	SCOPED(buf) key = { 0 };
	size_t kind = 0;

	add_kind_key(&key, task);
	if (!index_find(&list->kinds, buf_span(&key), &kind))
		return false;
	list->tasks.items[list->last_of_kind.items[kind]].count++;
	return true;
}

static void note_kind(struct task_list *list, const struct found_task *task)
{
	SCOPED(buf) key = { 0 };

	add_kind_key(&key, task);
	size_t *last = INDEX_ENTRY(&list->kinds, &list->last_of_kind, buf_span(&key));
	if (last)
		*last = list->tasks.len - 1;
}

static void list_task(struct task_list *list, const struct found_task *task)
{
	if (add_task(list, task))
		note_kind(list, task);
	else
		list->dropped++;
}

/* Each of very many tasks may wait for a lock of its own, so later ones lose that address. */
static void count_task(struct task_list *list, const struct found_task *task)
{
	if (list->tasks.len < SINGLE_TASKS_MAX) {
		list_task(list, task);
		return;
	}
	if (join_like_task(list, task))
		return;
	struct walk walk = *task->walk;
	struct found_task without_lock = *task;
	without_lock.walk = &walk;
	if (list->tasks.len >= 2 * SINGLE_TASKS_MAX)
		walk.wait.lock = 0;
	if (!join_like_task(list, &without_lock))
		list_task(list, &without_lock);
}

bool task_list_add(struct task_list *list, const struct found_task *task)
{
	if (deadline_passed(list->deadline)) {
		subject_gap(list->subject, "only the first %lu tasks were read: time ran out",
			    list->found);
		return false;
	}
	list->found++;
	count_task(list, task);
	return true;
}

void task_list_format(const struct task_list *list, struct buf *out)
{
	if (list->dropped > 0)
		subject_gap(list->subject,
			    "%lu of %lu tasks are left out: there are too many different stacks",
			    list->dropped, list->found);
	VEC_EACH(task, &list->tasks) {
		buf_add_le(out, task->id, 8);
		buf_add_le(out, task->count, 8);
		buf_add(out, buf_span(&task->description));
		out->failed = out->failed || task->description.failed;
	}
}
