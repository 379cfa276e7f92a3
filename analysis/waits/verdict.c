#include "analysis/waits/verdict.h"

#include "analysis/stack/own_frames.h"

#define SILENCE_MIN (900 * MILLISECOND)
/* In a shorter interval, an ordinary wait for a lock may last throughout. */
#define INTERVAL_MIN (200 * MILLISECOND)
enum { SENDERS_MIN = 5 };

static bool is_deadlock(const struct wait_chain *chain)
{
	for (size_t n = chain->cycle_start; chain->has_cycle && n < chain->len; n++) {
		const struct wait_edge *edge = chain->nodes[n].edge;
		/* Who last used a semaphore need not hold it, and an idle pipe or socket has many.
		 */
		if (edge->has_timeout || edge->kind == WAIT_SEMAPHORE ||
		    (wait_is_of_kernel(edge) && edge->moved.value))
			return false;
	}
	bool has_more_than_reads = false;
	for (size_t n = chain->cycle_start; chain->has_cycle && n < chain->len; n++) {
		const enum wait_kind kind = chain->nodes[n].edge->kind;
		has_more_than_reads |= kind != WAIT_PIPE_EMPTY && kind != WAIT_SOCKET_EMPTY;
	}
	return has_more_than_reads;
}

/* A lock that changes hands lets all its waiters run in turn, unless there are very many. */
static bool has_lasted(const struct wait_group *group)
{
	return group->unmoved > 0 && group->moved <= group->unmoved / 2 &&
	       number_or(group->evidence->interval.duration_ns, INTERVAL_MIN) >= INTERVAL_MIN;
}

/* As a thread does that has nothing to do, which is more than to sleep for a time. */
static bool awaits_work(const struct wait_node *node)
{
	static const char *const calls[] = { "accept",	   "accept4",	  "poll",    "ppoll",
					     "epoll_wait", "epoll_pwait", "select",  "pselect6",
					     "futex",	   "recvfrom",	  "recvmsg", "read" };
	const char *syscall = node->thread    ? node->thread->syscall
			      : node->related ? node->related->syscall
					      : NULL;

	if (node->edge && (wait_is_for_lock(node->edge) || node->edge->unanswered))
		return false;
	if (node->task)
		return text_equal(node->task->state, "chan receive") ||
		       text_equal(node->task->state, "select") ||
		       text_equal(node->task->state, "IO wait");
	ARRAY_EACH(call, calls)
		if (text_equal(syscall, *call))
			return true;
	return false;
}

static const char *name_of_process(const struct wait_node *node)
{
	return node->evidence  ? node->evidence->process.comm
	       : node->related ? node->related->name
			       : NULL;
}

static bool are_fellows(const struct wait_node *a, const struct wait_node *b)
{
	const struct frame *x = wait_node_place(a), *y = wait_node_place(b);

	if (!x || !y)
		return text_equal(name_of_process(a), name_of_process(b));
	return text_equal(x->function, y->function) && text_equal(x->module, y->module);
}

static bool is_idle_fellow(const struct wait_graph *g, const struct wait_node *waiter,
			   struct party party)
{
	const struct wait_node other = wait_node_of(g, waiter->evidence, party);

	return wait_node_place(&other) && are_fellows(waiter, &other) && awaits_work(&other);
}

/* In some pools one idle worker holds a lock while it waits for work, and the rest queue behind. */
static bool is_idle_pool(const struct wait_graph *g, const struct wait_chain *chain)
{
	const struct wait_node *waiter = &chain->nodes[0];
	const struct number pid = waiter->party.pid;

	if (chain->len > 1)
		return are_fellows(waiter, &chain->nodes[1]) && awaits_work(&chain->nodes[1]);
	if (!waiter->evidence)
		return false;
	VEC_EACH(task, &waiter->evidence->tasks)
		if (is_idle_fellow(g, waiter, (struct party){ pid, .task = number_of(task->id) }))
			return true;
	VEC_EACH(thread, &waiter->evidence->threads)
		if (!waiter->task &&
		    is_idle_fellow(g, waiter, (struct party){ pid, number_of(thread->tid) }))
			return true;
	return false;
}

/* Its waiters wake every few milliseconds to ask for it, so only its holder shows a stall. */
static bool keeps_gil(const struct wait_chain *chain)
{
	const struct thread_time *time = chain->len > 1 ? chain->nodes[1].time : NULL;

	return time && number_equal(time->grown.voluntary_switches, number_of(0)) &&
	       chain->nodes[1].evidence->interval.duration_ns.value >= INTERVAL_MIN;
}

static bool is_peer_silent(const struct wait_group *group)
{
	const struct wait_edge *edge = group->edge;
	const bool has_waited = number_or(edge->silent_ns, 0) >= SILENCE_MIN || has_lasted(group);

	if (edge->kind == WAIT_CONNECT)
		return has_waited || !edge->waiter.tid.is_known ||
		       (edge->backlog.is_known && edge->backlog.value > edge->backlog_max.value);
	return has_waited && (edge->kind == WAIT_SOCKET_FULL || edge->unread_bytes.value > 0);
}

/* One goroutine that waits to send may well be a producer that is ahead of its time. */
static bool are_senders_stuck(const struct wait_group *group, const struct wait_node *first)
{
	return first->task && text_equal(first->task->state, "chan send") &&
	       group->unmoved >= SENDERS_MIN && group->moved == 0 && has_lasted(group);
}

/* To wait for data that was not asked for, or for some child, is how much of a service waits. */
static bool is_in_need(const struct wait_edge *edge)
{
	return edge->kind != WAIT_CONDITION && edge->kind != WAIT_CHANNEL &&
	       edge->kind != WAIT_JOIN &&
	       (edge->kind != WAIT_SOCKET_EMPTY || edge->unanswered ||
		edge->unread_bytes.value > 0);
}

static enum wait_verdict verdict_by_kind(const struct wait_graph *g, const struct wait_group *group,
					 const struct wait_chain *chain)
{
	const struct wait_edge *edge = group->edge;

	if (wait_is_for_lock(edge) && is_idle_pool(g, chain))
		return VERDICT_IDLE;
	if (wait_is_for_lock(edge) && has_lasted(group) && !edge->has_timeout)
		return chain->len > 1 ? VERDICT_LOCK_IS_KEPT : VERDICT_LOCK_IS_STUCK;
	if (edge->kind == WAIT_GIL)
		return keeps_gil(chain) ? VERDICT_LOCK_IS_KEPT : VERDICT_IDLE;
	if (edge->kind == WAIT_CHANNEL)
		return are_senders_stuck(group, &chain->nodes[0]) ? VERDICT_LOCK_IS_STUCK
								  : VERDICT_IDLE;
	if (edge->kind == WAIT_PIPE_FULL && has_lasted(group))
		return VERDICT_PIPE_IS_FULL;
	if (edge->kind >= WAIT_SOCKET_EMPTY && is_peer_silent(group))
		return VERDICT_PEER_IS_SILENT;
	const bool names_peer = edge->kind == WAIT_SOCKET_EMPTY && edge->waiter.tid.is_known &&
				edge->holder.pid.is_known && has_lasted(group) && group->count == 1;
	return (is_in_need(edge) || names_peer) && group->moved == 0 ? VERDICT_WORTH_SHOWING
								     : VERDICT_IDLE;
}

enum wait_verdict wait_verdict_of(const struct wait_graph *g, const struct wait_group *group,
				  const struct wait_chain *chain)
{
	const struct wait_edge *last = wait_chain_last_edge(chain);
	const struct wait_node *end = &chain->nodes[chain->len - 1];

	if (is_deadlock(chain))
		return VERDICT_DEADLOCK;
	/* Each wait on the way there has a group of its own, which says more. */
	if (group->edge->holder_has_ended && group->edge->kind != WAIT_SEMAPHORE)
		return VERDICT_HOLDER_ENDED;
	if (chain->len > 1 && !end->edge && wait_node_is_stopped(end) &&
	    !wait_node_is_stopped(&chain->nodes[0]) && group->edge->kind != WAIT_JOIN &&
	    (is_in_need(last) || last->waiter.tid.is_known))
		return VERDICT_HOLDER_STOPPED;
	return verdict_by_kind(g, group, chain);
}
