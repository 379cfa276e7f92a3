#include "analysis/waits/edges.h"

#include "analysis/tables/lookup.h"

/* One of the threads that wait for a Java monitor wakes now and then, ever more seldom. */
enum { MONITOR_RECHECKS_MAX = 8 };

static struct flag has_moved(const struct lookup *times, struct party waiter, enum wait_kind kind)
{
	const struct thread_time *time = lookup_get(times, INDEX_KEY(waiter.tid.value));
	const struct thread_counters *grown = time ? &time->grown : NULL;

	if (!waiter.tid.is_known || !grown || !grown->voluntary_switches.is_known)
		return (struct flag){ 0 };
	return flag_of(grown->voluntary_switches.value >
		       (kind == WAIT_MONITOR ? MONITOR_RECHECKS_MAX : 0));
}

static struct wait_edge edge_of(const struct evidence *ev, const struct wait *wait)
{
	const struct number pid = number_of(ev->process.pid.value);

	return (struct wait_edge){
		.kind = wait->kind,
		.waiter = { pid },
		.holder = { number_if(wait->holder_tid.is_known, pid.value), wait->holder_tid },
		.lock = wait->lock,
		.type = wait->type,
		.holder_has_ended = wait->holder_has_ended,
	};
}

/* What came with the bundle is kept only where reading could not find it again. */
static void keep_kernel_waits(struct evidence *ev, const struct lookup *times,
			      struct lookup *waiters)
{
	size_t kept = 0;

	VEC_EACH(edge, &ev->waits) {
		if (!wait_is_of_kernel(edge))
			continue;
		if (number_equal(edge->waiter.pid, ev->process.pid)) {
			edge->moved = has_moved(times, edge->waiter, edge->kind);
			lookup_put(waiters, &ev->arena, INDEX_KEY(edge->waiter.tid.value), ev);
		}
		ev->waits.items[kept++] = *edge;
	}
	ev->waits.len = kept;
}

static void add_own_waits(struct evidence *ev, const struct lookup *times,
			  const struct lookup *in_kernel)
{
	VEC_EACH(thread, &ev->threads) {
		struct wait_edge edge = edge_of(ev, &thread->waits_for);
		if (edge.kind == WAIT_NONE || wait_is_of_kernel(&edge) ||
		    lookup_get(in_kernel, INDEX_KEY(thread->tid)))
			continue;
		edge.waiter.tid = number_of(thread->tid);
		edge.has_timeout = text_equal(thread->runtime_state, "TIMED_WAITING");
		edge.moved = has_moved(times, edge.waiter, edge.kind);
		LIST_PUSH(&ev->arena, &ev->waits, edge);
	}
	VEC_EACH(task, &ev->tasks) {
		struct wait_edge edge = edge_of(ev, &task->waits_for);
		if (edge.kind == WAIT_NONE || wait_is_of_kernel(&edge))
			continue;
		edge.waiter.task = number_of(task->id);
		edge.count = number_if(task->count > 1, task->count);
		edge.moved = task->moved;
		LIST_PUSH(&ev->arena, &ev->waits, edge);
	}
}

static void note_unchecked(struct evidence *ev, bool has_kernel_waits)
{
	static const char *const by_language[LANGUAGE_COUNT] = {
		[LANGUAGE_PYTHON] =
			"who holds a threading.Lock, which Python does not record; asyncio's waits",
		[LANGUAGE_GO] =
			"who holds Go's locks, which Go does not record; what a channel waits for",
		[LANGUAGE_JAVA] =
			"who holds a read lock or a Semaphore, which Java does not record",
		[LANGUAGE_JAVASCRIPT] = "what its promises wait for",
	};
	struct texts *list = &ev->waits_not_checked;

	if (by_language[ev->runtime.language])
		LIST_PUSH(&ev->arena, list, by_language[ev->runtime.language]);
	else
		LIST_PUSH(&ev->arena, list,
			  "who holds a read lock, or any lock that is not glibc's");
	VEC_EACH(gap, &ev->gaps)
		if (gap->subject == GAP_RUNTIME) {
			LIST_PUSH(&ev->arena, list, "some of its runtime's locks, as the gaps say");
			break;
		}
	if (!has_kernel_waits)
		LIST_PUSH(&ev->arena, list, "file locks, pipes, sockets and children");
	if (!ev->interval.duration_ns.is_known)
		LIST_PUSH(&ev->arena, list, "whether a wait lasts, which takes an interval");
}

void waits_complete(struct evidence *ev)
{
	const bool has_kernel_waits = ev->waits.is_known;
	SCOPED(lookup) times = { 0 };
	SCOPED(lookup) in_kernel = { 0 };

	VEC_EACH(time, &ev->interval.threads)
		lookup_put(&times, &ev->arena, INDEX_KEY(time->tid), time);
	keep_kernel_waits(ev, &times, &in_kernel);
	add_own_waits(ev, &times, &in_kernel);
	ev->waits.is_known = true;
	note_unchecked(ev, has_kernel_waits);
}
