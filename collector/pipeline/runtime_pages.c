#include "collector/pipeline/runtime_pages.h"

#include "collector/pipeline/threads.h"

#define RUNTIME_PAGES_MAX (96 * MIB)

void runtime_pages_copy(struct examination *x)
{
	struct image *i = x->image;
	SCOPED(evidence) scratch = { 0 };
	SCOPED(unwinding) u = { .evidence = &scratch };

	i->followed.limit = MIN(RUNTIME_PAGES_MAX, saved_pages_room(&i->saved));
	x->pages = PAGES_TO_COPY;
	examination_unwind(x, GAP_STACKS, &u);
	if (i->notes.signal.number != 0 || x->evidence->exit.status.is_known) {
		const struct stack_start first = thread_stack_start(i, 0);
		unwinding_exception(&u, &first);
	}
	for (size_t n = 0; u.runtime.name && u.reads_runtimes && n < i->notes.threads.len; n++) {
		struct stack_start start = thread_stack_start(i, n);
		start.source = STACK_FOR_PAGES;
		unwinding_next(&u, &start);
	}
	unwinding_tasks(&u);
	if (u.runtime.name &&
	    (!u.reads_runtimes || i->followed.bytes.len + PAGE_BYTES > i->followed.limit))
		evidence_gap(x->evidence, GAP_RUNTIME,
			     "some of %s's frames are missing: without a whole core, %s",
			     u.runtime.name,
			     u.reads_runtimes ? "there was no room for all their pages"
					      : "there was no time to copy all their pages");
}
