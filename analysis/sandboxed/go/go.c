#include "analysis/sandboxed/go/go.h"

#include "analysis/sandboxed/go/goroutines.h"
#include "analysis/sandboxed/go/heap.h"
#include "analysis/sandboxed/go/panics.h"
#include "analysis/sandboxed/go/threads.h"

static void go_close(void *state)
{
	struct go_process *go = state;

	go_scheduler_release(&go->scheduler);
	go_sites_release(&go->sites);
	free(go);
}

/* Only the program is looked at, since to open every library would slow every capture. */
static bool go_open(struct subject *s, struct runtime_identity *identity, void **state)
{
	struct subject_module *program = subject_program(s);
	struct go_binary binary;

	if (!program || !go_is_module(program))
		return false;
	struct go_process *go =
		go_binary_read(s, program, identity, &binary) ? calloc(1, sizeof *go) : NULL;
	if (!go)
		return true;
	go->binary = binary;
	if (!go_sites_open(&go->sites, &go->binary)) {
		subject_gap(s, "the stacks are native only: Go's table of functions does not name "
			       "the runtime's");
		go_close(go);
		return true;
	}
	go_scheduler_read(&go->scheduler, &go->binary);
	*state = go;
	return true;
}

static enum step_result go_step(void *state, struct walk *w)
{
	return go_thread_step(state, w);
}

static bool go_resume(void *state, struct walk *w)
{
	return go_thread_resume(state, w);
}

static void go_list_tasks(void *state, struct task_list *out)
{
	goroutines_list(state, out);
}

static bool go_find_exception(void *state, const struct walk *w, struct thrown *out)
{
	return go_find_panic(state, w, out);
}

static void count_heap(void *state, struct census *c)
{
	go_count_heap(&((struct go_process *)state)->scheduler, c);
}

const struct runtime_reader go_reader = {
	.language = LANGUAGE_GO,
	.name = "Go",
	.open = go_open,
	.close = go_close,
	.step = go_step,
	.resume = go_resume,
	.list_tasks = go_list_tasks,
	.find_exception = go_find_exception,
	.count_heap = count_heap,
};
