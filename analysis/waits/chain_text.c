#include "analysis/waits/chain_text.h"

#include "analysis/stack/activity.h"
#include "analysis/stack/frame_text.h"
#include "analysis/stack/own_frames.h"
#include "analysis/tables/tally.h"
#include "bundle/evidence/schema.h"

enum { STEPS_IN_SENTENCE_MAX = 7, PLACES_MAX = 3 };

static void add_process(struct buf *out, const struct wait_node *node)
{
	const char *name = node->evidence  ? node->evidence->process.comm
			   : node->related ? node->related->name
					   : NULL;

	if (name)
		buf_printf(out, "process %s (pid %lu", name, node->party.pid.value);
	else
		buf_printf(out, "a process (pid %lu", node->party.pid.value);
	if (node->related && node->related->unit)
		buf_printf(out, ", unit %s", node->related->unit);
	buf_add_byte(out, ')');
}

static void add_who(struct buf *out, const struct wait_graph *g, const struct wait_node *node)
{
	const bool is_among_many = g->members.len > 1;

	if (node->task)
		buf_printf(out, "goroutine %lu", node->task->id);
	else if (node->thread && !(is_among_many && node->evidence->threads.len == 1)) {
		buf_add_text(out, "thread ");
		thread_text(out, node->thread->tid, thread_name(node->thread));
	} else {
		add_process(out, node);
		return;
	}
	if (is_among_many) {
		buf_add_text(out, " of ");
		add_process(out, node);
	}
}

static bool is_socket(const struct wait_edge *edge)
{
	return edge->kind >= WAIT_SOCKET_EMPTY;
}

static void add_many(struct buf *out, const struct wait_graph *g, const struct wait_group *group,
		     const struct wait_node *first)
{
	bool is_one_process = true;

	VEC_EACH(edge, &group->edges)
		is_one_process =
			is_one_process && number_equal((*edge)->waiter.pid, first->party.pid);
	const bool has_threads = group->edge->waiter.tid.is_known;
	buf_printf(out, "%lu %s", group->count,
		   first->task	  ? "goroutines"
		   : !has_threads ? "connections"
		   : is_one_process || !first->evidence || first->evidence->threads.len > 1
			   ? "threads"
			   : "processes");
	if (is_one_process && (g->members.len > 1 || !first->evidence)) {
		buf_add_text(out, " of ");
		add_process(out, first);
	}
}

static const char *place_of(const struct wait_graph *g, const struct wait_node *node)
{
	const struct frame *frame = wait_node_place(node);
	SCOPED(buf) text = { 0 };

	if (frame)
		frame_text(&text, frame, FRAME_BRIEF);
	return arena_text(g->arena, buf_span(&text));
}

static const char *places_of(const struct wait_graph *g, const struct wait_group *group)
{
	SCOPED(tally) places = { 0 };
	SCOPED(buf) text = { 0 };

	VEC_EACH(edge, &group->edges) {
		const struct wait_node node = wait_node_of(g, group->evidence, (*edge)->waiter);
		const char *place =
			(*edge)->waiter.tid.is_known || node.task ? place_of(g, &node) : NULL;
		if (place)
			tally_add(&places, g->arena, place, 1);
	}
	for (size_t n = 0; n < MIN(places.len, PLACES_MAX); n++)
		buf_printf(&text, "%s%s", n > 0 ? " and " : "", places.items[n].name);
	buf_add_text(&text, places.len > PLACES_MAX ? " and elsewhere" : "");
	return arena_text(g->arena, buf_span(&text));
}

static void add_lock(struct buf *out, const struct wait_edge *edge)
{
	static const char *const names[WAIT_KIND_COUNT] = {
		[WAIT_SHARED_LOCK] = "lock in shared memory",
		[WAIT_SEMAPHORE] = "shared semaphore",
	};
	const char *name = text_or(names[edge->kind], NAME_OR(wait_kind, edge->kind, "lock"));
	struct span type = span_of(edge->type);

	/* Java's locks are inner classes, and their package says little. */
	if (span_skip(&type, "java.util.concurrent."))
		span_skip(&type, "locks.");
	if (edge->kind == WAIT_MONITOR && edge->type)
		buf_printf(out, "for the monitor of the %s", edge->type);
	else if (edge->type)
		buf_printf(out, "for the %.*s", SPAN_ARG(type));
	else
		buf_printf(out, "for the %s", name);
	if (edge->lock.is_known)
		buf_printf(out, " at 0x%lx", edge->lock.value);
}

static void add_socket(struct buf *out, const struct wait_edge *edge)
{
	const char *peer = text_or(edge->object, "a local socket");

	if (edge->kind == WAIT_CONNECT)
		buf_printf(out, "to connect to %s", peer);
	else if (edge->kind == WAIT_SOCKET_FULL)
		buf_printf(out, "to send to %s", peer);
	else
		buf_printf(out, edge->unanswered ? "for an answer from %s" : "for data from %s",
			   peer);
	if (edge->silent_ns.is_known)
		buf_printf(out, ", silent for %s", duration_phrase(edge->silent_ns.value).text);
	if (edge->unread_bytes.value > 0)
		buf_printf(out, " with %s unread", size_phrase(edge->unread_bytes.value).text);
	if (edge->backlog.is_known)
		buf_printf(out, ", not accepted: its backlog %s %lu of %lu",
			   edge->backlog.value >= edge->backlog_max.value ? "is full, with" : "has",
			   edge->backlog.value, edge->backlog_max.value);
}

/* It follows "waits". */
static void add_object(struct buf *out, const struct wait_edge *edge)
{
	const struct span object = span_of(edge->object);
	const char *pipe = object.len == 0 || span_starts(object, "pipe:") ? "" : edge->object;

	if (edge->kind == WAIT_JOIN || edge->kind == WAIT_CHILD)
		buf_add_text(out, edge->kind == WAIT_JOIN ? "for a thread to end"
							  : "for a child to end");
	else if (edge->kind == WAIT_GIL)
		buf_add_text(out, "for the GIL");
	else if (edge->kind == WAIT_FILE_LOCK)
		buf_printf(out, "for the lock on %s", text_or(edge->object, "a file"));
	else if (edge->kind == WAIT_PIPE_EMPTY)
		buf_printf(out, "to read from the empty pipe%s%s", *pipe ? " " : "", pipe);
	else if (edge->kind == WAIT_PIPE_FULL)
		buf_printf(out, "to write to the full pipe%s%s", *pipe ? " " : "", pipe);
	else if (is_socket(edge))
		add_socket(out, edge);
	else
		add_lock(out, edge);
}

/* What leads on to the holder's name. */
static const char *link_of(const struct wait_edge *edge)
{
	if (edge->holder_has_ended)
		return edge->kind == WAIT_SEMAPHORE
			       ? ", whose last user has ended"
			       : ", whose holder has ended without releasing it";
	if (!edge->holder.pid.is_known)
		return wait_is_of_kernel(edge) && wait_is_for_lock(edge)
			       ? ", whose holder was not found"
			       : "";
	switch (edge->kind) {
	case WAIT_JOIN:
	case WAIT_CHILD:
		return ":";
	case WAIT_PIPE_EMPTY:
		return ", whose only writer is";
	case WAIT_PIPE_FULL:
		return ", whose only reader is";
	case WAIT_SEMAPHORE:
		return ", last used by";
	default:
		return is_socket(edge) ? "; that is" : ", held by";
	}
}

static void add_state(struct buf *out, const struct wait_node *node)
{
	const struct thread *thread = node->thread;
	const struct related_process *related = node->related;
	const enum thread_state state = thread	  ? thread->state
					: related ? related->state
						  : THREAD_UNKNOWN;
	const char *syscall = thread ? thread->syscall : related ? related->syscall : NULL;
	const char *activity = thread ? stack_activity(&thread->frames) : NULL;

	if (wait_node_is_stopped(node))
		buf_add_text(out, "is stopped, by a signal or a debugger");
	else if (state == THREAD_ZOMBIE)
		buf_add_text(out, "has ended");
	else if (wait_node_is_busy(node) || state == THREAD_RUNNING)
		buf_printf(out, "is busy %s%s", activity ? "with " : "on a CPU",
			   text_or(activity, ""));
	else if (state == THREAD_BLOCKED)
		buf_printf(out, "is blocked in the kernel, in %s",
			   text_or(thread ? thread->wchan : syscall, "state D"));
	else if (syscall && !thread && related->thread_count.value > 1)
		buf_printf(out, "has %lu threads, the first asleep in %s",
			   related->thread_count.value, syscall);
	else if (syscall)
		buf_printf(out, "sleeps in %s", syscall);
}

static struct chain_step describe_node(const struct wait_graph *g, const struct wait_node *node,
				       const struct wait_group *many)
{
	SCOPED(buf) who = { 0 };
	SCOPED(buf) doing = { 0 };

	if (many)
		add_many(&who, g, many, node);
	else
		add_who(&who, g, node);
	if (node->edge) {
		buf_add_text(&doing, many ? "wait " : "waits ");
		add_object(&doing, node->edge);
		buf_add_text(&doing, link_of(node->edge));
	} else {
		add_state(&doing, node);
	}
	return (struct chain_step){ arena_text(g->arena, buf_span(&who)),
				    many ? places_of(g, many) : place_of(g, node),
				    arena_text(g->arena, buf_span(&doing)) };
}

struct chain_steps chain_describe(const struct wait_graph *g, const struct wait_group *group,
				  const struct wait_chain *chain)
{
	struct chain_steps steps = { 0 };

	for (size_t n = 0; n < chain->len; n++)
		LIST_PUSH(g->arena, &steps,
			  describe_node(g, &chain->nodes[n],
					n == 0 && group->count > 1 ? group : NULL));
	if (chain->has_cycle) {
		const struct chain_step again =
			describe_node(g, &chain->nodes[chain->cycle_start], NULL);
		LIST_PUSH(g->arena, &steps,
			  (struct chain_step){ again.who, .doing = "closes the cycle" });
	}
	return steps;
}

void chain_add_sentence(struct buf *out, const struct chain_steps *steps)
{
	for (size_t n = 0; n < MIN(steps->len, STEPS_IN_SENTENCE_MAX); n++) {
		const struct chain_step *step = &steps->items[n];
		buf_printf(out, "%s%s", n > 0 ? " " : "", text_or(step->who, "?"));
		if (step->place)
			buf_printf(out, " in %s", step->place);
		if (step->doing)
			buf_printf(out, "%s%s", n > 0 ? ", which " : " ", step->doing);
	}
	buf_add_text(out, steps->len > STEPS_IN_SENTENCE_MAX ? " others, and so on" : "");
}
