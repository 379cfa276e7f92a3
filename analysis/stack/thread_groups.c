#include "analysis/stack/thread_groups.h"

#include "analysis/stack/frame_text.h"
#include "analysis/stack/own_frames.h"
#include "base/data/index.h"
#include "bundle/evidence/schema.h"

/* A stack that ends before any code of the program's says little of what its thread does. */
static bool says_little(const struct thread *thread)
{
	const struct frames *frames = &thread->frames;

	return frames->len > 0 && !thread->stack_complete.value && !frames_have_language(frames) &&
	       (frames->len == 1 || frames->items[0].pc.value == VEC_LAST(frames)->pc.value ||
		frame_is_runtime(&frames->items[frames_first_own(frames)]));
}

static void add_wait_text(struct buf *out, const struct thread *thread)
{
	if (thread->runtime_state)
		buf_printf(out, ", %s", thread->runtime_state);
	if (thread->state == THREAD_BLOCKED)
		buf_printf(out, ", blocked in %s", text_or(thread->wchan, "the kernel"));
	else if (thread->syscall)
		buf_printf(out, ", in %s", thread->syscall);
	if (thread->waits_for.holder_tid.is_known)
		buf_printf(out, ", waiting for thread %lu (%s)",
			   number_or(thread->waits_for.holder_tid, 0),
			   NAME_OR(wait_kind, thread->waits_for.kind, "?"));
}

/* All that is said of a group must be true of each of its threads. */
static void add_key(struct buf *key, const struct thread *thread, bool is_alone,
		    enum folding folding)
{
	buf_printf(key, "%lu", is_alone || says_little(thread) ? thread->tid + 1 : 0);
	add_wait_text(key, thread);
	buf_add_byte(key, 0);
	buf_add_byte(key, thread->stack_complete.value);
	stack_add_key(key, &thread->frames, folding);
}

/* A runtime has many threads of its own, which would crowd out the program's. */
static void put_own_first(struct thread_groups *groups, size_t first, struct arena *arena)
{
	struct thread_group *sorted = arena_alloc(arena, groups->len, sizeof *sorted);
	size_t len = 0;

	for (int rank = 0; sorted && rank < 3; rank++)
		for (size_t n = 0; n < groups->len; n++) {
			const struct frames *frames = &groups->items[n].named[0]->frames;
			if (rank == (n < first || frames_have_own(frames) ? 0
				     : frames_have_language(frames)	  ? 1
									  : 2))
				sorted[len++] = groups->items[n];
		}
	*groups = (struct thread_groups){ sorted, len, len, true };
}

struct thread_groups threads_grouped(const struct evidence *ev, enum folding folding,
				     struct arena *arena)
{
	SCOPED(index) by_stack = { 0 };
	struct thread_groups groups = { 0 };

	VEC_EACH(thread, &ev->threads) {
		const bool has_crashed = evidence_has_death(ev) && thread == ev->threads.items;
		SCOPED(buf) key = { 0 };
		size_t place = 0;
		add_key(&key, thread, has_crashed, folding);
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
	if (ev->runtime.name)
		put_own_first(&groups, evidence_has_death(ev), arena);
	return groups;
}

void group_text(struct buf *out, const struct thread_group *group)
{
	if (group->count == 1)
		buf_add_text(out, "thread ");
	else
		buf_printf(out, "%zu threads: ", group->count);
	for (size_t i = 0; i < MIN(group->count, GROUP_NAMED_MAX); i++) {
		buf_add_text(out, i > 0 ? ", " : "");
		thread_text(out, group->named[i]->tid, thread_name(group->named[i]));
	}
	buf_add_text(out, group->count > GROUP_NAMED_MAX ? ", ..." : "");
	add_wait_text(out, group->named[0]);
}
