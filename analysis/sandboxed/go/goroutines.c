#include "analysis/sandboxed/go/goroutines.h"

#include "analysis/sandboxed/go/frames.h"
#include "analysis/sandboxed/go/waits.h"
#include "analysis/sandboxed/runtime/memory.h"

enum { MAIN_GOROUTINE = 1 };

/* Whatever its status, a goroutine that has a thread may be running on its own stack. */
static bool move_to_top(struct go_process *go, const struct goroutine *g,
			const struct go_thread *thread, struct walk *w)
{
	if (g->status == GO_IN_SYSCALL || (!thread && g->syscall.sp != 0))
		return go_move_to(&go->sites, g->syscall, w);
	if (!thread)
		return g->status != GO_RUNNING && go_move_to(&go->sites, g->saved, w);
	if (!go_move_to_thread(thread, w))
		return false;
	return (go_range_has(g->stack, step_sp(&w->step)) &&
		!go_range_has(g->stack, thread->vdso_caller.sp)) ||
	       go_move_to(&go->sites, goroutine_left_at(thread), w);
}

/* Returns whether it has reached the goroutine's first function. */
static bool follow_stack(struct go_sites *sites, struct go_range stack, struct walk *w)
{
	enum step_result result = STEP_DONE;

	for (size_t steps = 0; result == STEP_DONE && steps < walk_depth_max(w); steps++) {
		const struct go_site site = go_site_at(sites, step_instruction(&w->step));
		if (site.role == GO_NOT_GO || !go_range_has(stack, step_sp(&w->step)) ||
		    !go_add_frames(sites, &site, w))
			return false;
		result = go_step_to_caller(sites, &site, w);
	}
	return result == STEP_OUTERMOST;
}

static struct walked_frame creator_of(struct go_sites *sites, const struct goroutine *g)
{
	const struct go_site site = go_site_at(sites, g->creator_pc - 1);

	if (site.role == GO_NOT_GO || g->id == MAIN_GOROUTINE)
		return (struct walked_frame){ 0 };
	return (struct walked_frame){ .pc = g->creator_pc,
				      .place = sites->calls.items[site.first_call].place };
}

static bool add_goroutine(struct go_process *go, const struct goroutine *g, struct walk *w,
			  struct task_list *out)
{
	const struct go_thread *thread = go_thread_of_goroutine(&go->scheduler, g);
	const struct found_task task = { g->id,
					 goroutine_state(&go->scheduler, g),
					 thread ? (uint32_t)thread->tid : 0,
					 creator_of(&go->sites, g),
					 w,
					 g->switches };

	go_walk_restart(w, go->binary.subject);
	w->is_whole = move_to_top(go, g, thread, w) && follow_stack(&go->sites, g->stack, w);
	if (g->status == GO_WAITING || g->status == GO_LEAKED)
		go_find_wait(go, g, w);
	return task_list_add(out, &task);
}

void goroutines_list(struct go_process *go, struct task_list *out)
{
	/* Once the pages have run out or the list is not what it seemed, more tries are futile. */
	enum { UNREADABLE_MAX = 1024 };
	const struct go_scheduler *s = &go->scheduler;
	SCOPED(walk) w = { 0 };
	uint64_t n = 0, unreadable = 0;

	for (; n < s->goroutine_count && unreadable < UNREADABLE_MAX; n++) {
		struct memory m = { go->binary.subject };
		struct goroutine g;
		if (!goroutine_read(s, memory_u64(&m, s->goroutines + n * sizeof(uint64_t)), &g))
			unreadable++;
		else if (g.address != 0 && !add_goroutine(go, &g, &w, out))
			return;
	}
	if (unreadable > 0)
		subject_gap(go->binary.subject, "up to %lu goroutines could not be read",
			    unreadable + s->goroutine_count - n);
}
