#include "collector/pipeline/profile.h"

#include "base/data/index.h"

/* Past that many, a sample of a new stack is counted under its innermost frame alone. */
enum { DISTINCT_STACKS_MAX = 8192 };

static void count_sample(struct profile *profile, struct index *by_pcs, const struct unwinding *u)
{
	uint64_t pcs[STACK_FRAMES_MAX];
	size_t depth = u->stack.len, place = 0;

	for (size_t n = 0; n < depth; n++)
		pcs[n] = u->stack.frames[n].pc;
	if (profile->stacks.len >= DISTINCT_STACKS_MAX &&
	    !index_find(by_pcs, SPAN(pcs, depth * sizeof *pcs), &place))
		depth = MIN(depth, 1);
	if (!index_add(by_pcs, SPAN(pcs, depth * sizeof *pcs), &place))
		return;
	if (place == profile->stacks.len)
		LIST_PUSH(&u->evidence->arena, &profile->stacks,
			  (struct sampled_stack){ .frames = unwinding_frames(u, depth) });
	if (place < profile->stacks.len)
		profile->stacks.items[place].samples++;
}

void profile_examine(struct examination *x, const struct profiler *p)
{
	struct evidence *ev = x->evidence;
	SCOPED(unwinding) u = { 0 };
	SCOPED(index) by_pcs = { 0 };

	ev->profile.stacks.is_known = true;
	if (p->threads.len == 0)
		return;
	x->process.arch = p->arch;
	examination_unwind(x, GAP_PROFILE, &u);
	for (size_t n = 0; n < p->threads.len && !ev->arena.failed; n++) {
		unwinding_next(&u, &(struct stack_start){ p->arch, &p->threads.items[n].registers,
							  STACK_OF_SAMPLE, p->stacks.items[n] });
		count_sample(&ev->profile, &by_pcs, &u);
	}
}
