#include "collector/entry/timeout.h"

#include <signal.h>

#include "base/sys/clock.h"
#include "capture/family.h"
#include "collector/entry/snapshot.h"

#define GRACE (2 * SECOND)

struct processes {
	VEC(struct process) list;
};

static void processes_release(struct processes *all)
{
	VEC_EACH(p, &all->list)
		process_release(p);
	VEC_RELEASE(&all->list);
}

static void open_tree(pid_t root, struct processes *out)
{
	SCOPED(ids) pids = { 0 };

	ignore_result(family_list_tree(root, &pids, ERR_IGNORED));
	VEC_EACH(pid, &pids) {
		SCOPED(process) p = { 0 };
		if (process_open(&p, *pid, ERR_IGNORED) && VEC_PUSH(&out->list, ERR_IGNORED, p))
			p = (struct process){ 0 };
	}
}

/* Returns how many are alive. Their handles tell a PID that has been reused. */
static size_t signal_all(const struct processes *all, int number)
{
	size_t alive = 0;

	VEC_EACH(p, &all->list) {
		SCOPED(buf) stat = { 0 };
		if (io_read_file(p->dir, "stat", STATUS_MAX, &stat, ERR_IGNORED) &&
		    !span_is(stat_word(buf_span(&stat), STAT_STATE), "Z"))
			alive += kill(p->pid, number) == 0;
	}
	return alive;
}

void timeout_end_tree(const struct request *request, pid_t root)
{
	SCOPED(ids) pids = { 0 };
	SCOPED(processes) tree = { 0 };
	struct err e;

	if (!family_list_tree(root, &pids, &e) ||
	    !snapshot_take_incident(request, snapshot_options_of(request->flags, request->config),
				    &pids, &e))
		request_notify(request, "the snapshot at the timeout has failed: %s", e.text);
	open_tree(root, &tree);
	signal_all(&tree, SIGTERM);
	signal_all(&tree, SIGCONT);
	for (const uint64_t deadline = deadline_in(GRACE);
	     signal_all(&tree, 0) > 0 && !deadline_passed(deadline);)
		clock_sleep(10 * MILLISECOND);
	open_tree(root, &tree);
	signal_all(&tree, SIGKILL);
	kill(root, SIGKILL);
}
