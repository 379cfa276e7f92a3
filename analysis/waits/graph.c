#include "analysis/waits/graph.h"

#include "analysis/stack/own_frames.h"
#include "analysis/time/shares.h"

/* The same id may mean another thread on another host, or after a reboot. */
struct party_key {
	char boot_id[40];
	uint64_t pid, tid, task;
};

static struct party_key key_of(const struct evidence *ev, uint64_t pid, uint64_t tid, uint64_t task)
{
	struct party_key key = { .pid = pid, .tid = tid, .task = task };

	span_copy(span_of(ev->host.boot_id), key.boot_id, sizeof key.boot_id);
	return key;
}

static void put(struct wait_graph *g, struct lookup *table, struct party_key key, const void *item)
{
	lookup_put(table, g->arena, INDEX_KEY(key), item);
}

static const void *get(const struct lookup *table, struct party_key key)
{
	return lookup_get(table, INDEX_KEY(key));
}

void wait_graph_release(struct wait_graph *g)
{
	struct lookup *const tables[] = { &g->processes, &g->related, &g->threads,
					  &g->times,	 &g->tasks,   &g->edges };

	ARRAY_EACH(table, tables)
		lookup_release(*table);
}

static void index_member(struct wait_graph *g, const struct evidence *ev)
{
	const uint64_t pid = ev->process.pid.value;

	put(g, &g->processes, key_of(ev, pid, 0, 0), ev);
	VEC_EACH(related, &ev->related)
		put(g, &g->related, key_of(ev, related->pid, 0, 0), related);
	VEC_EACH(thread, &ev->threads)
		put(g, &g->threads, key_of(ev, pid, thread->tid, 0), thread);
	VEC_EACH(time, &ev->interval.threads)
		put(g, &g->times, key_of(ev, pid, time->tid, 0), time);
	VEC_EACH(task, &ev->tasks)
		put(g, &g->tasks, key_of(ev, pid, 0, task->id), task);
}

static void add_group_key(struct buf *key, const struct evidence *ev, const struct wait_edge *edge)
{
	const bool is_within_process = !wait_is_of_kernel(edge) || !edge->holder.pid.is_known;

	buf_printf(key, "%s,%u,%lx,%lu,%lu,%lu,%d,%d,%s", text_or(ev->host.boot_id, ""), edge->kind,
		   edge->lock.value, is_within_process ? edge->waiter.pid.value : 0,
		   edge->holder.pid.value, edge->holder.tid.value, edge->unanswered,
		   edge->unread_bytes.value > 0, text_or(edge->object, ""));
}

static void add_edge(struct wait_graph *g, struct index *by_key, const struct evidence *ev,
		     const struct wait_edge *edge)
{
	const struct party *waiter = &edge->waiter;
	const struct evidence *its_own = get(&g->processes, key_of(ev, waiter->pid.value, 0, 0));
	const uint64_t count = MAX(number_or(edge->count, 1), 1);
	SCOPED(buf) key = { 0 };
	size_t place = 0;

	/* A process's own bundle says more of its waits than another's does. */
	if (its_own && its_own != ev)
		return;
	if (waiter->tid.is_known || waiter->task.is_known)
		put(g, &g->edges,
		    key_of(ev, waiter->pid.value, waiter->tid.value, waiter->task.value), edge);
	add_group_key(&key, ev, edge);
	if (!index_add(by_key, buf_span(&key), &place) ||
	    (place >= g->groups.len &&
	     !LIST_PUSH(g->arena, &g->groups, (struct wait_group){ edge, ev })) ||
	    place >= g->groups.len)
		return;
	struct wait_group *group = &g->groups.items[place];
	LIST_PUSH(g->arena, &group->edges, edge);
	group->count = add_capped(group->count, count);
	if (edge->moved.is_known)
		*(edge->moved.value ? &group->moved : &group->unmoved) += count;
}

static int by_size(const void *a, const void *b)
{
	const struct wait_group *x = a, *y = b;
	const struct party *p = &x->edge->waiter, *q = &y->edge->waiter;

	return x->count != y->count
		       ? compare_u64(y->count, x->count)
		       : compare_u64(p->tid.value + p->task.value, q->tid.value + q->task.value);
}

void wait_graph_make(struct wait_graph *g, const struct evidence *const *members, size_t count,
		     struct arena *arena)
{
	SCOPED(index) by_key = { 0 };

	*g = (struct wait_graph){ arena };
	for (size_t n = 0; n < count; n++) {
		LIST_PUSH(arena, &g->members, members[n]);
		index_member(g, members[n]);
	}
	for (size_t n = 0; n < count; n++)
		VEC_EACH(edge, &members[n]->waits)
			add_edge(g, &by_key, members[n], edge);
	VEC_SORT(&g->groups, by_size);
}

struct wait_node wait_node_of(const struct wait_graph *g, const struct evidence *seen_by,
			      struct party party)
{
	const struct party_key process = key_of(seen_by, party.pid.value, 0, 0);
	struct wait_node node = { party, get(&g->processes, process), get(&g->related, process) };

	if (!party.pid.is_known)
		return (struct wait_node){ party };
	if (!party.tid.is_known && !party.task.is_known) {
		if (node.evidence && node.evidence->threads.len == 1)
			node.party.tid = number_of(node.evidence->threads.items[0].tid);
		else if (!node.evidence && node.related && node.related->thread_count.value == 1)
			node.party.tid = party.pid;
	}
	const struct party_key key =
		key_of(seen_by, party.pid.value, node.party.tid.value, party.task.value);
	node.thread = get(&g->threads, key);
	node.time = get(&g->times, key);
	node.task = get(&g->tasks, key);
	node.edge = get(&g->edges, key);
	return node;
}

const struct frames *wait_node_frames(const struct wait_node *node)
{
	return node->task ? &node->task->frames : node->thread ? &node->thread->frames : NULL;
}

const struct frame *wait_node_place(const struct wait_node *node)
{
	const struct frames *frames = wait_node_frames(node);

	return frames ? frame_at(frames, frames_first_own(frames)) : NULL;
}

bool wait_node_is_stopped(const struct wait_node *node)
{
	const struct thread *thread = node->thread ? node->thread
				      : node->evidence && !node->task
					      ? node->evidence->threads.items
					      : NULL;
	const enum thread_state state = thread		? thread->state
					: node->related ? node->related->state
							: THREAD_UNKNOWN;

	return state == THREAD_STOPPED || state == THREAD_TRACED;
}

bool wait_node_is_busy(const struct wait_node *node)
{
	return node->time && thread_is_busy(node->time, &node->evidence->interval);
}

static bool is_same_party(const struct party *a, const struct party *b)
{
	return number_equal(a->pid, b->pid) && number_equal(a->tid, b->tid) &&
	       number_equal(a->task, b->task);
}

void wait_chain_follow(const struct wait_graph *g, const struct wait_group *group,
		       struct wait_chain *out)
{
	struct wait_node node = wait_node_of(g, group->evidence, group->edge->waiter);

	node.edge = group->edge;
	*out = (struct wait_chain){ { node }, 1 };
	while (node.edge && node.edge->holder.pid.is_known && out->len < CHAIN_LEN_MAX) {
		node = wait_node_of(g, group->evidence, node.edge->holder);
		for (size_t n = 0; n < out->len; n++) {
			if (!is_same_party(&out->nodes[n].party, &node.party))
				continue;
			/* Any other thread of a whole process could end the wait. */
			out->has_cycle = node.party.tid.is_known;
			out->cycle_start = n;
			if (out->has_cycle)
				return;
			node.edge = NULL;
		}
		out->nodes[out->len++] = node;
	}
}

const struct wait_edge *wait_chain_last_edge(const struct wait_chain *chain)
{
	const struct wait_edge *last = chain->nodes[chain->len - 1].edge;

	return last ? last : chain->nodes[chain->len - 2].edge;
}

bool wait_is_for_lock(const struct wait_edge *edge)
{
	return edge->kind == WAIT_MUTEX || edge->kind == WAIT_RWLOCK ||
	       edge->kind == WAIT_MONITOR || edge->kind == WAIT_LOCK ||
	       edge->kind == WAIT_FILE_LOCK || edge->kind == WAIT_SHARED_LOCK;
}
