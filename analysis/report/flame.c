#include "analysis/report/flame.h"

#include "analysis/report/html.h"
#include "analysis/time/profile.h"
#include "analysis/time/shares.h"

/* Browsers stop nesting at a few hundred elements, and a box under a pixel wide says nothing. */
enum { DEPTH_MAX = 80, NARROWEST_SHARE = 500 };

struct call_edge {
	struct call_node *callee;
};

/* One function, as reached by one path of calls. */
struct call_node {
	const char *name;
	uint64_t samples;
	LIST(struct call_edge) callees;
};

struct call_tree {
	struct call_node root;
	LIST(struct call_edge) edges;
	struct index by_call; /* an edge's place, by the caller's node and the callee's name */
	struct arena arena;
};

static void call_tree_release(struct call_tree *tree)
{
	index_release(&tree->by_call);
	arena_release(&tree->arena);
}

/* The node of a callee, which is added if need be. NULL if memory runs out. */
static struct call_node *callee_of(struct call_tree *tree, struct call_node *caller,
				   struct span name)
{
	struct arena *arena = &tree->arena;
	SCOPED(buf) key = { 0 };
	size_t edge = 0;

	buf_add_le(&key, (uintptr_t)caller, sizeof(uintptr_t));
	buf_add(&key, name);
	if (arena->failed || key.failed || !index_add(&tree->by_call, buf_span(&key), &edge)) {
		arena->failed = true;
		return NULL;
	}
	if (edge < tree->edges.len)
		return tree->edges.items[edge].callee;
	struct call_node *callee = arena_alloc(arena, 1, sizeof *callee);
	if (!callee)
		return NULL;
	callee->name = arena_string(arena, name);
	LIST_PUSH(arena, &tree->edges, (struct call_edge){ callee });
	LIST_PUSH(arena, &caller->callees, (struct call_edge){ callee });
	return callee;
}

static void add_stack(struct call_tree *tree, const struct tally_entry *folded)
{
	struct span names = span_of(folded->name);
	struct call_node *node = &tree->root;

	for (size_t depth = 0; node; depth++) {
		node->samples = add_capped(node->samples, folded->count);
		if (names.len == 0 || depth == DEPTH_MAX)
			break;
		node = callee_of(tree, node, span_cut(&names, ';'));
	}
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by DEPTH_MAX
static void add_callees(struct buf *page, const struct call_node *caller, uint64_t total)
{
	buf_add_text(page, "<div class=\"callees\">");
	VEC_EACH(edge, &caller->callees) {
		const struct call_node *callee = edge->callee;
		if (callee->samples <= total / NARROWEST_SHARE)
			continue;
		buf_printf(page, "<div style=\"width:%.2f%%\"><b title=\"",
			   100 * (double)callee->samples / (double)caller->samples);
		html_text(page, callee->name);
		buf_printf(page, ": %lu%%\">", percent_of(callee->samples, total));
		html_text(page, callee->name);
		buf_add_text(page, "</b>");
		add_callees(page, callee, total);
		buf_add_text(page, "</div>");
	}
	buf_add_text(page, "</div>");
}

void report_add_flame_graph(struct buf *page, const struct profile *profile)
{
	SCOPED(call_tree) tree = { 0 };
	SCOPED(tally) folded = { 0 };

	profile_fold(profile, &tree.arena, &folded);
	VEC_EACH(stack, &folded)
		add_stack(&tree, stack);
	page->failed = page->failed || tree.arena.failed;
	if (tree.root.callees.len == 0)
		return;
	buf_add_text(page, "\n<h2>Flame graph</h2><div class=\"flame\">");
	add_callees(page, &tree.root, tree.root.samples);
	buf_add_text(page, "</div>");
}
