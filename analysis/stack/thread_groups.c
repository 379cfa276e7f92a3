#include "analysis/stack/thread_groups.h"

#include "analysis/stack/frame_text.h"
#include "base/data/index.h"
#include "bundle/evidence/schema.h"

static void add_stack_key(struct buf *key, const struct frames *frames)
{
	VEC_EACH(frame, frames) {
		buf_add_byte(key, frame->pc.is_known);
		buf_add(key, INDEX_KEY(frame->pc.value));
	}
}

struct thread_groups threads_grouped(const struct evidence *ev, struct arena *arena)
{
	SCOPED(index) by_stack = { 0 };
	struct thread_groups groups = { 0 };

	VEC_EACH(thread, &ev->threads) {
		const bool has_crashed = evidence_has_signal(ev) && thread == ev->threads.items;
		SCOPED(buf) key = { 0 };
		size_t place = 0;
		buf_add_byte(&key, has_crashed);
		add_stack_key(&key, &thread->frames);
		if (key.failed || !index_add(&by_stack, buf_span(&key), &place)) {
			arena->failed = true;
			break;
		}
		struct thread_group *group =
			place < groups.len ? &groups.items[place]
					   : LIST_PUSH(arena, &groups, (struct thread_group){ 0 });
		if (!group)
			break;
		if (group->count < GROUP_NAMED_MAX)
			group->named[group->count] = thread;
		group->count++;
	}
	return groups;
}

void group_text(struct buf *out, const struct thread_group *group)
{
	const struct thread *first = group->named[0];

	if (group->count == 1)
		buf_add_text(out, "thread ");
	else
		buf_printf(out, "%zu threads: ", group->count);
	for (size_t i = 0; i < MIN(group->count, GROUP_NAMED_MAX); i++) {
		buf_add_text(out, i > 0 ? ", " : "");
		thread_text(out, group->named[i]->tid, group->named[i]->name);
	}
	buf_add_text(out, group->count > GROUP_NAMED_MAX ? ", ..." : "");
	if (first->state == THREAD_BLOCKED)
		buf_printf(out, ", blocked in %s", text_or(first->wchan, "the kernel"));
	else if (first->syscall)
		buf_printf(out, ", in %s", first->syscall);
	if (first->waits_for.holder_tid.is_known)
		buf_printf(out, ", waiting for thread %lu (%s)",
			   number_or(first->waits_for.holder_tid, 0),
			   NAME_OR(wait_kind, first->waits_for.kind, "?"));
}
