/* A process that does not run, or does not take the work that waits for it. */
#include "analysis/findings/add.h"
#include "analysis/findings/finders.h"
#include "analysis/stack/frame_text.h"
#include "analysis/stack/own_frames.h"

void find_stopped_process(struct evidence *ev)
{
	const bool is_traced = number_or(ev->process.tracer_pid, 0) > 0;
	const struct figures figures = { .threads = number_of(ev->threads.len),
					 .tracer_pid = ev->process.tracer_pid };

	if (ev->threads.len == 0 || evidence_has_death(ev))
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

static bool has_accepted_any(const struct evidence *ev)
{
	VEC_EACH(d, &ev->process.fds)
		if (d->is_new && d->kind == DESCRIPTOR_SOCKET)
			return true;
	return false;
}

/* A busy server has a backlog now and then, and that does not last. */
void find_unaccepted_connections(struct evidence *ev)
{
	const bool has_accepted = has_accepted_any(ev);

	VEC_EACH(d, &ev->process.fds) {
		const uint64_t waiting = number_or(d->backlog, 0),
			       earlier = number_or(d->earlier_backlog, 0);
		const bool is_full = d->backlog_max.is_known && waiting > d->backlog_max.value;
		const struct figures figures = { .path = d->local,
						 .used = d->backlog,
						 .max = d->backlog_max,
						 .interval_ns = ev->interval.duration_ns };
		if (!is_full && (earlier == 0 || waiting < earlier || has_accepted))
			continue;
		finding_add(ev, FINDING_NOT_ACCEPTING, &figures,
			    "see what the thread that should accept them is doing",
			    "%lu %s to be accepted on %s%s", waiting,
			    waiting == 1 ? "connection waits" : "connections wait",
			    text_or(d->local, "a socket"),
			    is_full ? ": the backlog is full, and new ones are dropped"
				    : ", and the backlog did not shrink in the interval");
		return;
	}
}

static bool has_run(const struct evidence *ev, uint64_t tid)
{
	VEC_EACH(time, &ev->interval.threads)
		if (time->tid == tid)
			return !number_equal(time->grown.voluntary_switches, number_of(0));
	return true;
}

void find_blocked_thread(struct evidence *ev)
{
	VEC_EACH(thread, &ev->threads) {
		const struct figures figures = { .tid = number_of(thread->tid),
						 .name = thread->wchan,
						 .interval_ns = ev->interval.duration_ns };
		const struct frame *place =
			frame_at(&thread->frames, frames_first_own(&thread->frames));
		SCOPED(buf) who = { 0 };
		if (thread->state != THREAD_BLOCKED || has_run(ev, thread->tid))
			continue;
		thread_text(&who, thread->tid, thread_name(thread));
		buf_add_text(&who, place ? " in " : "");
		if (place)
			frame_text(&who, place, FRAME_BRIEF);
		finding_add(ev, FINDING_BLOCKED_IN_KERNEL, &figures,
			    "its kernel stack is in 'show --json'; look for a disk or a file "
			    "server that "
			    "does not answer",
			    "thread %s was blocked in the kernel, in %s, for all of %s",
			    buf_text(&who),
			    text_or(thread->wchan, text_or(thread->syscall, "state D")),
			    duration_phrase(ev->interval.duration_ns.value).text);
		return;
	}
}
