#include "analysis/sandboxed/go/panics.h"

#include "analysis/sandboxed/go/frames.h"
#include "analysis/sandboxed/go/threads.h"
#include "analysis/sandboxed/runtime/memory.h"

enum { WORD = sizeof(uint64_t) };

static void add_string(struct memory *m, uint64_t string, struct buf *out)
{
	const uint64_t text = memory_u64(m, string), len = memory_u64(m, string + WORD);

	if (!memory_add(m, text, MIN(len, MESSAGE_LEN_MAX), out))
		buf_truncate(out, 0);
}

/* A value of another kind has no message, and the runtime too prints only its address. */
static void add_value(struct memory *m, struct go_type type, uint64_t address, struct buf *out)
{
	if (type.kind == GO_KIND_STRING)
		add_string(m, address, out);
	if (type.kind < GO_KIND_BOOL || type.kind > GO_KIND_UINTPTR || type.size == 0 ||
	    type.size > WORD)
		return;
	const uint64_t value = memory_le(m, address, type.size);
	const uint64_t sign = UINT64_C(1) << (8 * type.size - 1);
	if (m->failed)
		return;
	if (type.kind == GO_KIND_BOOL)
		buf_add_text(out, value ? "true" : "false");
	else if (type.kind <= GO_KIND_INT64)
		buf_printf(out, "%ld", (int64_t)((value ^ sign) - sign));
	else
		buf_printf(out, "%lu", value);
}

/*
 * By now the runtime has replaced an error or a Stringer by its text. The value's own type is still
 * in the slot of gopanic's argument.
 */
static void describe_panic(struct go_process *go, const struct goroutine *g,
			   const struct walked_frame *gopanic, struct thrown *out)
{
	const uint64_t *at = go->scheduler.layout.at;
	struct memory m = { go->binary.subject };
	const uint64_t argument = go_frame_return_slot(&go->sites, gopanic) + WORD;

	buf_add(&out->type, go_type_at(&go->binary, memory_u64(&m, argument)).name);
	const uint64_t value = memory_u64(&m, g->address + at[GO_G_PANIC]) + at[GO_PANIC_VALUE];
	const struct go_type type = go_type_at(&go->binary, memory_u64(&m, value));
	add_value(&m, type, memory_u64(&m, value + WORD), &out->message);
}

/* The closure that prints the message ends with it, just below the saved frame pointer. */
static void describe_fatal_error(struct go_process *go, const struct walked_frame *thrower,
				 struct thrown *out)
{
	enum { MESSAGE_BELOW_RETURN = 3 * WORD };
	struct memory m = { go->binary.subject };

	buf_add_text(&out->type, "fatal error");
	if (go->binary.subject->arch->machine == EM_X86_64)
		add_string(&m, go_frame_return_slot(&go->sites, thrower) - MESSAGE_BELOW_RETURN,
			   &out->message);
}

static uint32_t first_own_place(const struct go_sites *sites, const struct walk *w)
{
	VEC_EACH(frame, &w->frames)
		if (frame->place != NO_PLACE && !go_frame_place(sites, frame).is_standard)
			return frame->place;
	return NO_PLACE;
}

/* A panic that has not reached fatalpanic may yet be recovered. */
static bool describe(struct go_process *go, const struct go_thread *thread, const struct walk *w,
		     struct thrown *out)
{
	const struct walked_frame *gopanic = go_find_frame(&go->sites, w, "runtime.gopanic");
	const struct walked_frame *thrower = go_find_frame(&go->sites, w, "runtime.throw");

	thrower = thrower ? thrower : go_find_frame(&go->sites, w, "runtime.fatal");
	if (thrower)
		describe_fatal_error(go, thrower, out);
	else if (gopanic && go_find_frame(&go->sites, w, "runtime.fatalpanic"))
		describe_panic(go, &thread->goroutine, gopanic, out);
	else if (w->fault.signal != 0)
		buf_add_text(&out->type, "fatal signal");
	else
		return false;
	out->place = first_own_place(&go->sites, w);
	out->task_id = thread->goroutine.id;
	return true;
}

/* Frames of C are skipped, since the native unwinder serves only the thread that was asked for. */
static bool describe_other(struct go_process *go, const struct go_thread *thread,
			   struct thrown *out)
{
	enum { STEPS_MAX = 1024 };
	SCOPED(walk) w = { 0 };

	go_walk_restart(&w, go->binary.subject);
	w.tid = (uint32_t)thread->tid;
	if (!go_move_to_thread(thread, &w))
		return false;
	for (size_t steps = 0; steps < STEPS_MAX; steps++) {
		const enum step_result result = go_thread_step(go, &w);
		if (result == STEP_OUTERMOST || (result != STEP_DONE && !go_thread_resume(go, &w)))
			break;
	}
	return describe(go, thread, &w, out);
}

/*
 * A thread is also dying if it has only been sent a signal. It passes a signal on to the other
 * threads, so that each prints its stack, and any of them may be the one that aborts.
 */
bool go_find_panic(struct go_process *go, const struct walk *w, struct thrown *out)
{
	enum { DYING_MAX = 16 };
	const struct go_thread *first = go_thread_of_tid(&go->scheduler, w->tid);
	size_t tries = 0;

	if (first && first->is_dying && describe(go, first, w, out))
		return true;
	VEC_EACH(thread, &go->scheduler.threads)
		if (thread != first && thread->is_dying && tries++ < DYING_MAX &&
		    describe_other(go, thread, out))
			return true;
	return false;
}
