/* Threads that cannot go on: they wait for each other, or are stopped. */
#include "analysis/findings/add.h"
#include "analysis/findings/finders.h"
#include "analysis/stack/frame_text.h"
#include "analysis/tables/lookup.h"
#include "bundle/evidence/schema.h"

enum { STEPS_DESCRIBED_MAX = 6, CYCLES_MAX = 8 };

/* The thread that `waiter` waits for, or NULL. */
static const struct thread *holder_for(const struct lookup *by_tid, const struct thread *waiter)
{
	const struct number tid = waiter->waits_for.holder_tid;

	return number_is_finite(tid) ? lookup_get(by_tid, INDEX_KEY(tid.value)) : NULL;
}

static void add_wait_text(struct buf *out, const struct wait *wait, const struct thread *holder)
{
	if (wait->kind == WAIT_JOIN)
		buf_add_text(out, "waits for the end of ");
	else if (wait->kind == WAIT_GIL)
		buf_add_text(out, "waits for the GIL, held by ");
	else
		buf_printf(out, "waits for the %s at %s, held by ",
			   NAME_OR(wait_kind, wait->kind, "lock"),
			   address_phrase(wait->lock, "?").text);
	thread_text(out, holder->tid, thread_name(holder));
}

/* `first` is on a cycle, so following the holders leads back to it. */
static void add_deadlock(struct evidence *ev, const struct lookup *by_tid,
			 const struct thread *first)
{
	const struct thread *waiter = first;
	struct figures figures = { 0 };
	SCOPED(buf) text = { 0 };

	thread_text(&text, first->tid, thread_name(first));
	do {
		const struct thread *holder = holder_for(by_tid, waiter);
		LIST_PUSH(
			&ev->arena, &figures.cycle,
			(struct cycle_step){ waiter->tid, thread_name(waiter), waiter->waits_for });
		if (figures.cycle.len <= STEPS_DESCRIBED_MAX) {
			buf_add_text(&text, waiter == first ? " " : ", which ");
			add_wait_text(&text, &waiter->waits_for, holder);
		}
		waiter = holder;
	} while (waiter != first);
	finding_add(ev, FINDING_DEADLOCK, &figures,
		    "take a second snapshot; 'inquest diff' should list the same threads as not "
		    "having moved",
		    "thread %s%s", buf_text(&text),
		    figures.cycle.len > STEPS_DESCRIBED_MAX ? ", and so on round a cycle" : "");
}

/*
 * A thread waits for at most one other, so one walk from each thread finds every cycle. A walk
 * stops at a thread that was reached before: by this walk, which closes a cycle, or by an earlier
 * one.
 */
void find_deadlocks(struct evidence *ev)
{
	const struct thread *const threads = ev->threads.items;
	const struct thread **reached_from =
		arena_alloc(&ev->arena, ev->threads.len, sizeof(const struct thread *));
	SCOPED(lookup) by_tid = { 0 };
	size_t cycles = 0;

	if (!reached_from)
		return;
	VEC_EACH(thread, &ev->threads)
		lookup_put(&by_tid, &ev->arena, INDEX_KEY(thread->tid), thread);
	VEC_EACH(start, &ev->threads) {
		const struct thread *thread = holder_for(&by_tid, start);
		for (; thread && !reached_from[thread - threads];
		     thread = holder_for(&by_tid, thread))
			reached_from[thread - threads] = start;
		if (thread && reached_from[thread - threads] == start && cycles++ < CYCLES_MAX)
			add_deadlock(ev, &by_tid, thread);
	}
}

void find_stopped_process(struct evidence *ev)
{
	const bool is_traced = number_or(ev->process.tracer_pid, 0) > 0;
	const struct figures figures = { .threads = number_of(ev->threads.len),
					 .tracer_pid = ev->process.tracer_pid };

	if (ev->threads.len == 0 || evidence_has_signal(ev))
		return;
	VEC_EACH(thread, &ev->threads)
		if (thread->state != THREAD_STOPPED &&
		    !(is_traced && thread->state == THREAD_TRACED))
			return;
	finding_add(ev, FINDING_STOPPED, &figures,
		    is_traced ? "see what its tracer is waiting for"
			      : "send it SIGCONT, and see whether it answers again",
		    "all its threads were stopped by %s before the capture",
		    is_traced ? "a debugger" : "a signal such as SIGSTOP");
}
