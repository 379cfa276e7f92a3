#include "analysis/waits/answer.h"

#include "analysis/waits/chain_text.h"

enum { JUDGED_MAX = 4096, TOLD_OF_A_KIND_MAX = 8 };

struct judged {
	enum wait_verdict verdict;
	const struct wait_group *group;
	size_t len;
	bool leads_to_cycle; /* but is not on it */
};

static int by_gravity(const void *a, const void *b)
{
	const struct judged *x = a, *y = b;

	if (x->verdict != y->verdict)
		return compare_u64(x->verdict, y->verdict);
	if (x->leads_to_cycle != y->leads_to_cycle)
		return x->leads_to_cycle ? 1 : -1;
	/* The groups are in the order of their sizes. */
	return x->len != y->len && x->group->count == y->group->count
		       ? compare_u64(y->len, x->len)
		       : (x->group > y->group) - (x->group < y->group);
}

/* Of those who wait for one lock, only its holder's holder can be on the cycle. */
static struct wait_group group_on_cycle(const struct wait_group *group,
					const struct wait_chain *chain)
{
	return (struct wait_group){ chain->nodes[chain->cycle_start].edge, group->evidence,
				    .count = 1 };
}

static struct told_wait tell(const struct wait_graph *g, const struct judged *judged,
			     struct wait_chain *chain)
{
	struct told_wait told = { judged->verdict, judged->group };

	if (judged->verdict != VERDICT_DEADLOCK) {
		told.steps = chain_describe(g, judged->group, chain);
		return told;
	}
	const struct wait_group cycle = group_on_cycle(judged->group, chain);
	told.behind = judged->group->count - !judged->leads_to_cycle;
	wait_chain_follow(g, &cycle, chain);
	told.steps = chain_describe(g, &cycle, chain);
	for (size_t n = 0; n < chain->len; n++) {
		const struct wait_node *node = &chain->nodes[n];
		const struct wait wait = { node->edge->kind, node->edge->lock,
					   chain->nodes[(n + 1) % chain->len].party.tid };
		LIST_PUSH(g->arena, &told.cycle,
			  (struct cycle_step){ node->party.tid.value,
					       node->thread ? thread_name(node->thread) : NULL,
					       wait });
	}
	return told;
}

/* The told wait that already has one of this chain's waits in it; or NULL. */
static struct told_wait *told_before(const struct lookup *edges, const struct judged *judged,
				     const struct wait_chain *chain, const struct told_waits *all)
{
	const size_t len = judged->verdict == VERDICT_DEADLOCK ? chain->len : 1;

	for (size_t n = 0; n < len; n++) {
		const struct wait_group *group = lookup_get(edges, INDEX_KEY(chain->nodes[n].edge));
		VEC_EACH(told, all)
			if (told->group == group)
				return told;
	}
	return NULL;
}

struct told_waits waits_to_tell(const struct wait_graph *g)
{
	SCOPED_FREE struct wait_chain *chain = calloc(1, sizeof *chain);
	LIST(struct judged) all = { 0 };
	struct told_waits told = { 0 };
	size_t counts[VERDICT_IDLE] = { 0 };
	SCOPED(lookup) edges = { 0 };

	g->arena->failed = g->arena->failed || !chain;
	for (size_t n = 0; chain && n < MIN(g->groups.len, JUDGED_MAX); n++) {
		const struct wait_group *group = &g->groups.items[n];
		wait_chain_follow(g, group, chain);
		const enum wait_verdict verdict = wait_verdict_of(g, group, chain);
		if (verdict != VERDICT_IDLE)
			LIST_PUSH(g->arena, &all,
				  (struct judged){ verdict, group, chain->len,
						   chain->cycle_start > 0 });
	}
	VEC_SORT(&all, by_gravity);
	VEC_EACH(judged, &all) {
		wait_chain_follow(g, judged->group, chain);
		struct told_wait *before = told_before(&edges, judged, chain, &told);
		if (before && judged->verdict == VERDICT_DEADLOCK)
			before->behind += judged->group->count - !judged->leads_to_cycle;
		if (before || counts[judged->verdict]++ >= TOLD_OF_A_KIND_MAX)
			continue;
		LIST_PUSH(g->arena, &told, tell(g, judged, chain));
		for (size_t n = 0; n < chain->len; n++)
			lookup_put(&edges, g->arena, INDEX_KEY(chain->nodes[n].edge),
				   judged->group);
	}
	return told;
}
