/* Threads and processes that cannot go on, since they wait for something that does not come. */
#include "analysis/findings/add.h"
#include "analysis/findings/finders.h"
#include "analysis/waits/answer.h"
#include "analysis/waits/chain_text.h"

static const struct wait_finding {
	enum finding_id id;
	const char *next;
} wait_findings[VERDICT_WORTH_SHOWING] = {
	[VERDICT_DEADLOCK] = { FINDING_DEADLOCK,
			       "take a second snapshot; 'inquest diff' should list "
			       "the same threads as not having moved" },
	[VERDICT_HOLDER_ENDED] = { FINDING_ABANDONED_LOCK,
				   "look for a way out of the holder that skips the unlock, or for "
				   "a fork while another thread held the lock" },
	[VERDICT_HOLDER_STOPPED] = { FINDING_STOPPED_HOLDER,
				     "send that process SIGCONT, and see whether the wait ends" },
	[VERDICT_LOCK_IS_KEPT] = { FINDING_LOCK_WAIT, "see why the holder takes so long; a second "
						      "snapshot shows whether it is still there" },
	[VERDICT_LOCK_IS_STUCK] = { FINDING_LOCK_WAIT, "see what each of them holds at its line: "
						       "if that is what another "
						       "waits for, this is a deadlock" },
	[VERDICT_PIPE_IS_FULL] = { FINDING_FULL_PIPE,
				   "see why the reader does not read; one that waits "
				   "for the writer to end must read first" },
	[VERDICT_PEER_IS_SILENT] = { FINDING_SILENT_PEER, "the cause is at the peer, or on the way "
							  "there: take a snapshot of it" },
};

static void add_duration(struct buf *text, const struct told_wait *told)
{
	const struct wait_group *group = told->group;
	const struct number duration_ns = group->evidence->interval.duration_ns;

	if (told->behind > 0)
		buf_printf(text, "; %lu more %s behind them", told->behind,
			   told->behind == 1 ? "waits" : "wait");
	else if (told->verdict != VERDICT_DEADLOCK && group->unmoved > 0 &&
		 !group->edge->silent_ns.is_known &&
		 number_equal(group->edge->waiter.pid, group->evidence->process.pid))
		buf_printf(text, "; nothing of that moved for %s",
			   duration_phrase(duration_ns.value).text);
}

/* Locks that record no holder are one finding, since together they may be one deadlock. */
static size_t add_finding(struct evidence *ev, const struct told_waits *all, size_t first)
{
	const struct told_wait *told = &all->items[first];
	const struct wait_finding *kind = &wait_findings[told->verdict];
	struct figures figures = { .chain = told->steps,
				   .threads = number_of(told->group->count),
				   .interval_ns = told->group->evidence->interval.duration_ns };
	SCOPED(buf) text = { 0 };
	size_t end = first + 1;

	VEC_EACH(step, &told->cycle)
		LIST_PUSH(&ev->arena, &figures.cycle, *step);
	chain_add_sentence(&text, &told->steps);
	for (; end < all->len && told->verdict == VERDICT_LOCK_IS_STUCK &&
	       all->items[end].verdict == VERDICT_LOCK_IS_STUCK;
	     end++) {
		buf_add_text(&text, "; ");
		chain_add_sentence(&text, &all->items[end].steps);
		VEC_EACH(step, &all->items[end].steps)
			LIST_PUSH(&ev->arena, &figures.chain, *step);
	}
	add_duration(&text, told);
	if (told->verdict == VERDICT_LOCK_IS_STUCK && told->group->edge->kind != WAIT_CHANNEL)
		buf_add_text(&text, ". No holder is recorded, so this may be a deadlock");
	finding_add(ev, kind->id, &figures,
		    told->group->edge->kind == WAIT_CHANNEL
			    ? "see why nothing receives from that channel"
			    : kind->next,
		    "%s", buf_text(&text));
	return end;
}

void findings_add_waits(struct evidence *ev, const struct told_waits *all)
{
	for (size_t n = 0; n < all->len && all->items[n].verdict < VERDICT_WORTH_SHOWING;)
		n = add_finding(ev, all, n);
}

void find_waits(struct evidence *ev)
{
	const struct evidence *member = ev;
	SCOPED(wait_graph) graph = { 0 };

	wait_graph_make(&graph, &member, 1, &ev->arena);
	const struct told_waits told = waits_to_tell(&graph);
	findings_add_waits(ev, &told);
}
