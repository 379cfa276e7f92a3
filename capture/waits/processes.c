#include "capture/waits/processes.h"

#include <sys/sem.h>

#include "capture/survey/locks.h"

static bool shares_namespace(const struct process *p, const char *other, const char *kind)
{
	struct file_id ours, theirs;

	return io_identify(p->dir, path_format("ns/%s", kind).text, &ours, ERR_IGNORED) &&
	       io_identify(AT_FDCWD, path_format("/proc/%s/ns/%s", other, kind).text, &theirs,
			   ERR_IGNORED) &&
	       file_id_equal(ours, theirs);
}

static pid_t inner_id_of(pid_t pid)
{
	SCOPED(buf) status = { 0 };

	ignore_result(io_read_file(AT_FDCWD, path_format("/proc/%d/status", pid).text, STATUS_MAX,
				   &status, ERR_IGNORED));
	return (pid_t)status_last(buf_span(&status), "NSpid:");
}

/* Of several children that would all do, none is named. */
void find_child_wait(struct wait_search *s, const struct sleeper *sleeper)
{
	struct wait_edge edge = edge_of_sleeper(sleeper, WAIT_CHILD);
	const pid_t wanted = sleeper->call.child;
	SCOPED(ids) children = { 0 };

	if (sleeper->call.kind != CALL_WAIT_FOR_CHILD ||
	    !family_add_children(&s->family, sleeper->process->pid, &children, ERR_IGNORED))
		return;
	VEC_EACH(child, &children)
		if (wanted == 0 ? children.len == 1
				: *child == wanted || inner_id_of(*child) == wanted)
			edge.holder = party_of_process(*child);
	wait_search_add(s, edge);
}

/* The kernel knows only who used the semaphore last. Where it serves as a lock, that holds it. */
void find_semaphore_wait(struct wait_search *s, const struct sleeper *sleeper)
{
	const uint64_t *a = sleeper->call.arguments;
	struct wait_edge edge = edge_of_sleeper(sleeper, WAIT_SEMAPHORE);
	int memory = sleeper->memory;
	uint64_t number = 0;

	if (sleeper->call.kind != CALL_SEMAPHORE)
		return;
	const pid_t last = shares_namespace(sleeper->process, "self", "ipc") && memory > 0 &&
					   reader_le(reader_of_fd(&memory), a[1], 2, &number)
				   ? semctl((int)a[0], (int)number, GETPID)
				   : 0;
	if (last > 0 && last != sleeper->process->pid) {
		edge.holder_has_ended = access(path_format("/proc/%d", last).text, F_OK) != 0;
		edge.holder = party_of_process(edge.holder_has_ended ? 0 : last);
	}
	wait_search_add(s, edge);
}

static bool is_in_shared_mapping(const struct process *p, struct buf *maps, uint64_t address)
{
	if (maps->len == 0)
		ignore_result(io_read_file(p->dir, "maps", 16 * MIB, maps, ERR_IGNORED));
	for (struct span lines = buf_span(maps); lines.len > 0;) {
		struct span line = span_cut(&lines, '\n');
		uint64_t start = 0, end = 0;
		if (span_to_u64(span_cut(&line, '-'), 16, &start) &&
		    span_to_u64(span_word(&line), 16, &end) && address < end)
			return address >= start && span_ends(span_word(&line), "s");
	}
	return false;
}

/* The lock names a thread by its id in the process's own namespace. */
static void set_holder(struct wait_edge *edge, const struct process *waiter, pid_t inner_tid)
{
	SCOPED(ids) pids = { 0 };
	SCOPED(process) holder = { 0 };
	struct err e = { 0 };

	if (shares_namespace(waiter, "self", "pid")) {
		if (process_open(&holder, inner_tid, &e))
			edge->holder = (struct party){ number_of((uint64_t)holder.pid),
						       number_of((uint64_t)inner_tid) };
		edge->holder_has_ended = e.code == ESRCH;
		return;
	}
	ignore_result(ids_list(AT_FDCWD, "/proc", PROCESSES_MAX, &pids, ERR_IGNORED));
	VEC_EACH(pid, &pids)
		if (shares_namespace(waiter, phrase_format("%d", *pid).text, "pid") &&
		    inner_id_of(*pid) == inner_tid)
			edge->holder = party_of_process(*pid);
}

void find_shared_futex_wait(struct wait_search *s, const struct sleeper *sleeper, struct buf *maps)
{
	const uint64_t *a = sleeper->call.arguments;
	int memory = sleeper->memory;

	if (sleeper->call.kind != CALL_SHARED_FUTEX || memory <= 0 ||
	    !is_in_shared_mapping(sleeper->process, maps, a[0]))
		return;
	const struct lock_wait lock =
		lock_wait_of_futex((struct futex_call){ a[0], a[1], a[2] }, reader_of_fd(&memory));
	struct wait_edge edge = edge_of_sleeper(sleeper, lock.kind == WAIT_NONE ? WAIT_SEMAPHORE
										: WAIT_SHARED_LOCK);
	if (sleeper->process == s->target)
		edge.lock = address_of(a[0]);
	if (lock.kind != WAIT_NONE)
		set_holder(&edge, sleeper->process, lock.holder);
	wait_search_add(s, edge);
}
