#include "analysis/examiner/runtimes.h"

#include "base/sys/clock.h"

void found_runtime_release(struct found_runtime *found)
{
	buf_release(&found->answer);
}

static bool parse_runtime(struct found_runtime *found)
{
	struct cursor c = cursor_at(buf_span(&found->answer), 0);

	found->gaps = message_take_text(&c);
	if (c.rest.len == 0)
		return !c.overrun;
	found->language = answer_take_language(&c);
	found->name = answer_take_name(&c);
	found->version = answer_take_name(&c);
	found->program_version = answer_take_name(&c);
	found->gil_holder_tid = cursor_le32(&c);
	found->heap.is_known = cursor_le(&c, 1);
	found->heap.gc_ns = cursor_le(&c, 8);
	found->heap.collections = cursor_le(&c, 8);
	found->heap.used_bytes = cursor_le(&c, 8);
	found->heap.max_bytes = cursor_le(&c, 8);
	return !c.overrun;
}

bool examiner_open_runtime(struct examiner *x, const struct core_notes *notes,
			   struct budget *budget, struct found_runtime *out, struct err *e)
{
	SCOPED(buf) body = { 0 };

	VEC_EACH(thread, &notes->threads) {
		buf_add_le(&body, (uint32_t)thread->tid, 4);
		for (size_t i = 0; i < REGISTERS_MAX; i++)
			buf_add_le(&body, thread->registers.slots[i], 8);
	}
	const struct question q = { ASK_RUNTIME, .body = buf_span(&body), .answer_max = 16 * KIB };
	return buf_check(&body, e) && examiner_ask(x, &q, budget, &out->answer, e) &&
	       (parse_runtime(out) || examiner_reject(x, e));
}

void found_tasks_release(struct found_tasks *found)
{
	buf_release(&found->answer);
	VEC_RELEASE(&found->tasks);
	VEC_RELEASE(&found->stacks);
}

static bool parse_task(struct found_tasks *found, struct cursor *c)
{
	struct task_entry task = { .id = cursor_le(c, 8) };

	task.count = cursor_le(c, 8);
	task.tid = cursor_le32(c);
	task.switches = (uint8_t)cursor_le(c, 1);
	task.state = answer_take_name(c);
	task.wait = answer_take_wait(c);
	task.creator = answer_take_frame(c);
	task.is_whole = cursor_le(c, 1);
	task.stack = cursor_le32(c);
	if (task.stack == found->stacks.len) {
		struct task_stack stack = { .is_cut = !cursor_le(c, 1) };
		stack.frames = cursor_take(c, cursor_le32(c));
		if (!VEC_PUSH(&found->stacks, ERR_IGNORED, stack))
			return false;
	}
	return !c->overrun && task.stack < found->stacks.len && found->tasks.len < TASKS_MAX &&
	       VEC_PUSH(&found->tasks, ERR_IGNORED, task);
}

bool examiner_list_tasks(struct examiner *x, struct budget *budget, struct found_tasks *out,
			 struct err *e)
{
	uint8_t time_ns[sizeof(uint64_t)];

	store_le(time_ns, subtract_capped(budget->deadline, clock_now()) / 4 * 3, sizeof time_ns);
	const struct question q = { ASK_TASKS, .body = SPAN_OF_ARRAY(time_ns),
				    .answer_max = TASKS_ANSWER_MAX };
	if (!examiner_ask(x, &q, budget, &out->answer, e))
		return false;
	struct cursor c = cursor_at(buf_span(&out->answer), 0);
	out->gaps = message_take_text(&c);
	while (c.rest.len > 0)
		if (!parse_task(out, &c))
			return examiner_reject(x, e);
	return true;
}
