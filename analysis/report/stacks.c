#include "analysis/report/stacks.h"

#include "analysis/report/html.h"
#include "analysis/stack/listing.h"

/* So few stacks are all shown, and where none matters, so many are. */
enum { FEW = 3 };

/* The threads, tasks and processes that are in a chain, by their addresses. */
static void add_node(struct index *set, const struct wait_node *node)
{
	const void *const parts[] = { node->thread, node->task, node->evidence };
	size_t place = 0;

	ARRAY_EACH(part, parts)
		if (*part)
			ignore_result(index_add(set, INDEX_KEY(*part), &place));
}

static void add_chains(struct index *set, const struct wait_graph *graph,
		       const struct told_waits *waits)
{
	VEC_EACH(told, waits) {
		struct wait_chain chain;
		wait_chain_follow(graph, told->group, &chain);
		for (size_t n = 0; n < chain.len; n++)
			add_node(set, &chain.nodes[n]);
		VEC_EACH(edge, &told->group->edges) {
			const struct wait_node waiter =
				wait_node_of(graph, told->group->evidence, (*edge)->waiter);
			add_node(set, &waiter);
		}
	}
}

static bool is_in(const struct index *set, const void *address)
{
	size_t place = 0;

	return index_find(set, INDEX_KEY(address), &place);
}

bool report_process_matters(const struct evidence *ev, const struct wait_graph *graph,
			    const struct told_waits *waits)
{
	SCOPED(index) in_chains = { 0 };

	add_chains(&in_chains, graph, waits);
	return ev->findings.len > 0 || is_in(&in_chains, ev);
}

static bool matters(const struct listed_stack *stack, const struct index *in_chains)
{
	const struct thread *thread = stack->thread;

	if (stack->task)
		return is_in(in_chains, stack->task) || stack->task->tid.is_known;
	return !thread || stack->has_crashed || is_in(in_chains, thread) ||
	       thread->state == THREAD_RUNNING || thread->state == THREAD_BLOCKED;
}

static void add_stack(struct buf *page, const struct listed_stack *stack)
{
	html_element(page, "h3", "%s%s", stack->has_crashed ? "Crashed: " : "", stack->heading);
	buf_add_text(page, "<pre>");
	VEC_EACH(line, &stack->lines)
		html_line(page, span_of(*line));
	buf_add_text(page, "</pre>");
}

void report_add_stacks(struct buf *page, const struct evidence *ev, const struct wait_graph *graph,
		       const struct told_waits *waits, size_t limit)
{
	SCOPED(arena) arena = { 0 };
	SCOPED(index) in_chains = { 0 };
	const struct stack_listing stacks = stacks_listed(ev, FOLD_RUNTIME, &arena);
	LIST(const struct listed_stack *) ordered = { 0 };

	add_chains(&in_chains, graph, waits);
	VEC_EACH(stack, &stacks)
		if (matters(stack, &in_chains))
			LIST_PUSH(&arena, &ordered, stack);
	const size_t open = ordered.len == 0 || stacks.len <= FEW ? FEW : ordered.len;
	VEC_EACH(stack, &stacks)
		if (!matters(stack, &in_chains))
			LIST_PUSH(&arena, &ordered, stack);
	const size_t shown = MIN(ordered.len, limit);
	for (size_t n = 0; n < shown; n++) {
		if (n == open) {
			buf_add_text(page, "\n<details>");
			html_element(page, "summary", "Stacks of idle threads: %zu", shown - open);
		}
		add_stack(page, ordered.items[n]);
	}
	buf_add_text(page, shown > open ? "</details>" : "");
	if (stacks.len > limit)
		html_element(page, "p", "'inquest stack' has %zu more.", stacks.len - limit);
	page->failed = page->failed || arena.failed;
}
