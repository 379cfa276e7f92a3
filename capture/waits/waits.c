#include "capture/waits/waits.h"

#include "base/sys/clock.h"
#include "bundle/elf/arch.h"
#include "capture/waits/files.h"
#include "capture/waits/processes.h"
#include "capture/waits/sockets.h"

enum { OTHER_THREADS_MAX = 64, CHILDREN_MAX = 64 };
/* The interval has no counters of other processes, so their threads are watched for so long. */
#define SECOND_LOOK_AFTER (200 * MILLISECOND)

static void sleepers_release(struct sleepers *all)
{
	VEC_RELEASE(all);
}

static void list_sleepers(const struct process *p, int memory, size_t limit, struct sleepers *out)
{
	SCOPED(ids) tids = { 0 };

	ignore_result(ids_list(p->dir, "task", THREADS_MAX, &tids, ERR_IGNORED));
	for (size_t n = 0; n < MIN(tids.len, limit); n++) {
		struct sleeper sleeper = { p, memory, tids.items[n] };
		if (blocked_call_read(p, sleeper.tid, memory, &sleeper.call) &&
		    sleeper.call.kind != CALL_OTHER)
			ignore_result(VEC_PUSH(out, ERR_IGNORED, sleeper));
	}
}

static void find_waits_of(struct wait_search *s, const struct process *p)
{
	SCOPED_FD int memory = 0;
	SCOPED(sleepers) sleepers = { 0 };
	SCOPED(buf) maps = { 0 };

	ignore_result(io_open(p->dir, "mem", O_RDONLY, &memory, ERR_IGNORED));
	list_sleepers(p, memory, p == s->target ? THREADS_MAX : OTHER_THREADS_MAX, &sleepers);
	VEC_EACH(sleeper, &sleepers) {
		find_pipe_wait(s, sleeper);
		find_file_lock_wait(s, sleeper);
		find_child_wait(s, sleeper);
		find_semaphore_wait(s, sleeper);
		find_shared_futex_wait(s, sleeper, &maps);
	}
	if (p == s->target)
		find_socket_waits(s, &sleepers);
}

static bool is_related(const struct evidence *ev, pid_t pid)
{
	VEC_EACH(related, &ev->related)
		if (related->pid == (uint64_t)pid)
			return true;
	return false;
}

/* A runtime may wait for its child in ways that name no child, and leave its output unread. */
static void find_blocked_children(struct wait_search *s)
{
	SCOPED(ids) children = { 0 };
	bool has_pipe = false;

	VEC_EACH(d, &s->evidence->process.fds)
		has_pipe = has_pipe || (d->kind == DESCRIPTOR_PIPE && d->fd > STDERR_FILENO);
	if (!has_pipe || !family_add_children(&s->family, s->target->pid, &children, ERR_IGNORED))
		return;
	for (size_t n = 0; n < MIN(children.len, CHILDREN_MAX); n++) {
		SCOPED(process) child = { 0 };
		struct sleeper sleeper = { &child, .tid = children.items[n] };
		if (!is_related(s->evidence, sleeper.tid) &&
		    process_open(&child, sleeper.tid, ERR_IGNORED) &&
		    blocked_call_read(&child, sleeper.tid, 0, &sleeper.call) &&
		    sleeper.call.kind == CALL_WRITE)
			find_pipe_wait(s, &sleeper);
	}
}

static bool has_wait(const struct evidence *ev, uint64_t pid)
{
	VEC_EACH(edge, &ev->waits)
		if (edge->waiter.pid.value == pid)
			return true;
	return false;
}

static bool is_blocked_writer(const struct wait_search *s, const struct wait_edge *edge)
{
	return edge->kind == WAIT_PIPE_FULL && edge->waiter.pid.value != (uint64_t)s->target->pid;
}

static uint64_t switches_of(struct party thread)
{
	SCOPED(buf) status = { 0 };

	ignore_result(io_read_file(AT_FDCWD, path_format("/proc/%lu/status", thread.tid.value).text,
				   STATUS_MAX, &status, ERR_IGNORED));
	return status_first(buf_span(&status), "voluntary_ctxt_switches:");
}

/* A writer that is only faster than its reader is blocked most of the time too. */
static void look_again_at_writers(struct wait_search *s)
{
	VEC(uint64_t) switches = { 0 };
	size_t n = 0;

	VEC_EACH(edge, &s->evidence->waits)
		if (is_blocked_writer(s, edge) &&
		    !VEC_PUSH(&switches, ERR_IGNORED, switches_of(edge->waiter)))
			break;
	if (switches.len > 0)
		clock_sleep(SECOND_LOOK_AFTER);
	VEC_EACH(edge, &s->evidence->waits)
		if (n < switches.len && is_blocked_writer(s, edge))
			edge->moved = flag_of(switches_of(edge->waiter) != switches.items[n++]);
	VEC_RELEASE(&switches);
}

void survey_waits(struct evidence *ev, const struct process *p)
{
	SCOPED(wait_search) s = { ev, p };

	if (p->word != arch_native()->word)
		return;
	ev->waits.is_known = true;
	find_waits_of(&s, p);
	find_blocked_children(&s);
	for (size_t n = 0; n < ev->related.len; n++) {
		SCOPED(process) other = { 0 };
		const uint64_t pid = ev->related.items[n].pid;
		if (!has_wait(ev, pid) && process_open(&other, (pid_t)pid, ERR_IGNORED))
			find_waits_of(&s, &other);
	}
	look_again_at_writers(&s);
	if (s.openers.is_partial)
		wait_search_skip(&s, "some processes at the other end: we could not list all their "
				     "descriptors");
	if (s.has_too_many)
		wait_search_skip(&s, "some of its waits in the kernel: there are too many");
}
