#include "analysis/stack/listing.h"

#include "analysis/stack/task_groups.h"

static void add_stack(struct stack_listing *out, const struct buf *heading,
		      struct listed_stack stack, struct arena *arena)
{
	stack.heading = arena_string(arena, buf_span(heading));
	if (stack.heading)
		LIST_PUSH(arena, out, stack);
}

static void add_threads(struct stack_listing *out, const struct thread_group *group,
			struct stack_view view, struct arena *arena)
{
	SCOPED(buf) heading = { 0 };

	view.frames = &group->named[0]->frames;
	view.is_complete = group->named[0]->stack_complete.value;
	group_text(&heading, group);
	add_stack(out, &heading,
		  (struct listed_stack){
			  .lines = stack_lines(view, arena), view.has_crashed, group->named[0] },
		  arena);
}

static void add_tasks(struct stack_listing *out, const struct task_group *group,
		      struct stack_view view, struct arena *arena)
{
	const struct task *task = group->named[0];
	SCOPED(buf) heading = { 0 };
	SCOPED(buf) creator = { 0 };

	view.frames = &task->frames;
	view.is_complete = task->stack_complete.value;
	struct texts lines = stack_lines(view, arena);
	task_group_text(&heading, group);
	buf_add_text(&creator, "    created by ");
	frame_text(&creator, &task->created_by, view.detail);
	const char *line = task->created_by.function ? arena_text(arena, buf_span(&creator)) : NULL;
	if (line)
		LIST_PUSH(arena, &lines, line);
	add_stack(out, &heading, (struct listed_stack){ .lines = lines, .task = task }, arena);
}

static void add_printed(struct stack_listing *out, const struct exception *x,
			struct stack_view view, struct arena *arena)
{
	SCOPED(buf) heading = { 0 };

	view.frames = &x->frames;
	view.is_complete = true;
	buf_printf(&heading, "%s, as it was printed to standard error",
		   text_or(x->type, "the error"));
	add_stack(out, &heading, (struct listed_stack){ .lines = stack_lines(view, arena) }, arena);
}

struct stack_listing stacks_listed(const struct evidence *ev, enum folding folding,
				   struct arena *arena)
{
	const struct thread_groups threads = threads_grouped(ev, folding, arena);
	const struct task_groups tasks = tasks_grouped(ev, arena);
	const size_t crashed = evidence_has_death(ev) && threads.len > 0;
	struct stack_view view = { .folding = folding, .detail = FRAME_FULL, .limit = SIZE_MAX };
	struct stack_listing listing = { 0 };

	if (ev->exception.frames.len > 0)
		add_printed(&listing, &ev->exception, view, arena);
	view.has_crashed = true;
	if (crashed)
		add_threads(&listing, &threads.items[0], view, arena);
	view.has_crashed = false;
	VEC_EACH(group, &tasks)
		add_tasks(&listing, group, view, arena);
	for (size_t n = crashed; n < threads.len; n++)
		add_threads(&listing, &threads.items[n], view, arena);
	return listing;
}
