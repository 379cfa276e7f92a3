#include "capture/trace/clone.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/sys/clock.h"
#include "capture/trace/freezer.h"

/* More memory than a process can copy on write between two checks of its use. */
#define MARGIN_MIN (32 * MIB)
#define MARGIN_MAX (512 * MIB)
/* The kernel gives the initial PID namespace this fixed inode number. */
#define HOST_PID_NAMESPACE UINT64_C(0xeffffffc)

/* The clone shares the table of open files, so it keeps no socket open or lock held. */
static const struct call fork_call = { SYS_clone, { CLONE_FILES } };
static const struct call intermediate_call = { SYS_clone,
					       { CLONE_VM | CLONE_FILES | CLONE_PARENT_SETTID } };
static const struct call wait_call = { SYS_wait4, { INT32_MAX, 0, __WCLONE } };
static const struct call exit_call = { SYS_exit, { 0 } };
static const struct call ask_reaper_call = { SYS_prctl, { PR_GET_CHILD_SUBREAPER } };

static bool has_memory_for(const struct clone *c, uint64_t bytes)
{
	const struct cgroup_limit limit = cgroup_memory_limit(c->cgroup);
	const uint64_t margin =
		MIN(MAX(limit.is_set ? limit.max / 8 : 4 * MARGIN_MIN, MARGIN_MIN), MARGIN_MAX);
	return cgroup_memory_available(c->cgroup) > margin + bytes;
}

bool clone_is_affordable(const struct clone *c)
{
	return has_memory_for(c, 0);
}

bool clone_prepare(struct clone *c, struct live_memory *memory, struct err *e)
{
	enum { STRICT_OVERCOMMIT = 2, TASKS_SPARE = 8 };
	const struct cgroup_limit tasks = cgroup_pids_limit(c->cgroup);
	uint64_t overcommit = 0;
	if (c->original->word != sizeof(void *))
		return err_set(e, ENOTSUP, "it is a 32-bit process");
	if (freezer_of(c->cgroup) != FREEZER_NONE)
		return err_set(e, ENOTSUP, "its cgroup is frozen");
	if (process_status(c->original, "Seccomp:") != 0 && prctl(PR_GET_SECCOMP) > 0)
		return err_set(
			e, ENOTSUP,
			"it has a seccomp filter, which the kernel does not let us read while "
			"inquest runs under one too");
	VEC_EACH(m, c->mappings) {
		if (m->flags & MAPPING_USERFAULT)
			return err_set(e, ENOTSUP,
				       "it uses userfaultfd, which would report the clone to it");
		if (m->flags & MAPPING_HUGETLB && !(m->flags & MAPPING_SHARED))
			return err_set(e, ENOTSUP,
				       "it has private huge pages, which might run out");
	}
	if (io_read_number(AT_FDCWD, "/proc/sys/vm/overcommit_memory", &overcommit) &&
	    overcommit == STRICT_OVERCOMMIT)
		return err_set(
			e, ENOTSUP,
			"the host does not overcommit, so a clone could make allocations fail");
	if (tasks.is_set && tasks.used + TASKS_SPARE > tasks.max)
		return err_set(e, ENOTSUP, "its cgroup is near pids.max");
	if (!has_memory_for(c, process_status(c->original, "VmPTE:") * KIB))
		return err_set(e, ENOTSUP, "its cgroup or the host is near its memory limit");
	return gadgets_find(memory, &c->gadgets, e);
}

static bool take_thread(const struct clone *c, struct stop *stop, int mem, struct injection *in,
			struct err *e)
{
	const struct call needed[] = {
		{ SYS_rt_sigreturn, { 0 } }, fork_call, wait_call, exit_call
	};
	*in = (struct injection){ .cgroup = c->cgroup, .gadgets = c->gadgets, .mem = mem };
	VEC_EACH(t, &stop->threads) {
		if (t->state == TRACEE_RUNNING)
			return err_set(e, ENOTSUP, "one of its threads is stuck in the kernel");
		if (!in->thread && injection_suits(t, c->mappings, mem))
			in->thread = t;
	}
	if (!in->thread)
		return err_set(e, ENOTSUP,
			       "it is stopped, or none of its threads is on an ordinary stack with "
			       "room to spare");
	ARRAY_EACH(call, needed)
		if (!injection_may_call(in, *call))
			return err_set(e, ENOTSUP,
				       "its seccomp filter forbids a call that the clone needs, or "
				       "we may not read that filter");
	return injection_begin(in, e);
}

/* Makes a call that must not be left for later, when nobody would see to its result. */
static bool call_now(struct injection *in, struct call call, uint64_t then, uint64_t deadline,
		     long *result, pid_t *child, struct err *e)
{
	if (injection_call(in, call, then, deadline, result, child, e))
		return true;
	injection_recall(in);
	return false;
}

static bool call_clone(struct injection *in, struct call call, uint64_t then, uint64_t deadline,
		       pid_t *inner, pid_t *outer, struct err *e)
{
	long result = 0;
	if (!call_now(in, call, then, deadline, &result, outer, e))
		return false;
	*inner = (pid_t)MAX(result, 0);
	errno = (int)-result;
	return result > 0 || err_errno(e, "the kernel would not clone it");
}

/* A thread that is frozen meanwhile collects the child after the thaw. */
static bool collect_child(struct injection *in, pid_t child, uint64_t deadline, struct err *e)
{
	struct call call = wait_call;
	long result = 0;
	pid_t none = 0;
	call.arguments[0] = (uint64_t)child;
	return injection_call(in, call, in->resume, deadline, &result, &none, e);
}

/* Lets a tracee run until it exits, then reaps it so that its real parent is notified. */
static void run_to_exit(const struct cgroup *g, pid_t pid, uint64_t deadline, pid_t *created)
{
	struct tracee t = { .tid = pid };
	for (freezer_await_tracee(g, &t, deadline); t.state == TRACEE_STOPPED;
	     freezer_await_tracee(g, &t, deadline)) {
		unsigned long message = 0;
		if (tracee_event(&t) == PTRACE_EVENT_CLONE &&
		    ptrace(PTRACE_GETEVENTMSG, pid, NULL, &message) == 0)
			*created = (pid_t)message;
		ptrace(PTRACE_CONT, pid, NULL, NULL);
	}
	waitpid(pid, NULL, __WALL | WNOHANG);
}

/*
 * A double fork: an intermediate child makes the clone and exits, and the thread reaps that child.
 * The clone then belongs to init, so the process is left no zombie whenever we die.
 */
static bool make_orphan(struct clone *c, struct injection *in, uint64_t deadline, struct err *e)
{
	struct call second = fork_call, first = intermediate_call;
	const uint64_t leave = injection_add_frame(in, exit_call, in->resume);
	const uint64_t collect = injection_add_frame(in, wait_call, in->resume);
	pid_t inner = 0, outer = 0;
	second.arguments[1] = leave;
	first.arguments[1] = injection_add_frame(in, second, leave);
	first.arguments[2] = injection_argument_of(collect);
	if (!first.arguments[1] || !call_clone(in, first, collect, deadline, &inner, &outer, e))
		return first.arguments[1] ? false : err_set(e, EIO, "cannot write to its stack");
	run_to_exit(c->cgroup, outer, deadline, &c->pid);
	return collect_child(in, inner, deadline, e) &&
	       (c->pid > 0 || err_set(e, EAGAIN, "the kernel would not clone it"));
}

/* With no exit signal, the process neither hears of this child nor finds it by waiting. */
static bool make_child(struct clone *c, struct injection *in, uint64_t deadline, struct err *e)
{
	struct call call = fork_call;
	call.arguments[1] = injection_add_frame(in, exit_call, in->resume);
	return call.arguments[1]
		       ? call_clone(in, call, in->resume, deadline, &c->child_pid, &c->pid, e)
		       : err_set(e, EIO, "cannot write to its stack");
}

/* Finds out whether an orphan would go to the host's init, which surely collects it. */
static bool ask_about_orphans(const struct clone *c, struct injection *in, uint64_t deadline,
			      bool *can_orphan, struct err *e)
{
	struct call ask = ask_reaper_call;
	long result = -1;
	pid_t none = 0;
	uint64_t is_reaper = 1;
	struct file_id space;
	ask.arguments[1] = in->scratch;
	const bool may_ask = c->original->pid != 1 &&
			     io_identify(c->original->dir, "ns/pid", &space, ERR_IGNORED) &&
			     space.inode == HOST_PID_NAMESPACE &&
			     injection_may_call(in, intermediate_call) &&
			     injection_may_call(in, ask);
	if (may_ask && !call_now(in, ask, in->resume, deadline, &result, &none, e))
		return false;
	*can_orphan = result == 0 &&
		      reader_le(reader_of_fd(&in->mem), in->scratch, sizeof(int), &is_reaper) &&
		      !is_reaper;
	return true;
}

/* Has the kernel kill the clone if we die; only then may our frames be taken off its stack. */
static bool adopt(struct clone *c, const struct injection *in, uint64_t deadline, struct err *e)
{
	struct tracee t = { .tid = c->pid };
	SCOPED_FD int mem = 0;
	tracee_wait(&t, deadline);
	c->pidfd = (int)syscall(SYS_pidfd_open, c->pid, 0);
	if (c->pidfd < 0 ||
	    ptrace(PTRACE_SETOPTIONS, c->pid, NULL, pointer_of(PTRACE_O_EXITKILL)) != 0)
		return err_errno(e, "cannot take hold of the clone");
	ignore_result(io_write_setting(path_format("/proc/%d/oom_score_adj", c->pid).text, "1000",
				       ERR_IGNORED));
	return io_open(AT_FDCWD, path_format("/proc/%d/mem", c->pid).text, O_WRONLY, &mem, e) &&
	       io_write_at(mem, in->low, buf_span(&in->saved_stack), e);
}

bool clone_make(struct clone *c, struct stop *stop, uint64_t deadline, struct err *e)
{
	SCOPED_FD int mem = 0;
	SCOPED(injection) in = { 0 };
	bool can_orphan = false;
	if (!io_open(c->original->dir, "mem", O_RDWR, &mem, e) ||
	    !take_thread(c, stop, mem, &in, e) ||
	    !ask_about_orphans(c, &in, deadline, &can_orphan, e))
		return false;
	if ((can_orphan ? make_orphan(c, &in, deadline, e) : make_child(c, &in, deadline, e)) &&
	    adopt(c, &in, deadline, e))
		return true;
	clone_kill(c);
	if (c->child_pid > 0)
		ignore_result(collect_child(&in, TAKE(c->child_pid), deadline, ERR_IGNORED));
	return false;
}

static void await_death(pid_t pid, uint64_t deadline)
{
	struct tracee t = { .tid = pid };
	for (tracee_wait(&t, deadline); t.state == TRACEE_STOPPED && !deadline_passed(deadline);
	     tracee_wait(&t, deadline))
		ptrace(PTRACE_CONT, pid, NULL, NULL);
	waitpid(pid, NULL, __WALL | WNOHANG);
}

void clone_kill(struct clone *c)
{
	const bool is_out_of_reach = c->pid > 0 && freezer_of(c->cgroup) == FREEZER_V1;
	const bool can_die = !is_out_of_reach || freezer_thaw_v1(c->cgroup, c->pid, ERR_IGNORED);
	/* A clone with no pidfd yet is new and unreaped, so its PID cannot have been reused. */
	if (c->pid > 0 && (c->pidfd > 0 ? syscall(SYS_pidfd_send_signal, c->pidfd, SIGKILL, NULL, 0)
					: kill(c->pid, SIGKILL)) == 0)
		await_death(c->pid, deadline_in(can_die ? MINUTE : 0));
	fd_release(&c->pidfd);
	c->pid = 0;
	if (is_out_of_reach)
		c->child_pid = 0; /* no thread of the original can be stopped to reap it */
}

bool clone_reap(struct clone *c, struct stop *stop, uint64_t deadline, struct err *e)
{
	SCOPED_FD int mem = 0;
	SCOPED(injection) in = { 0 };
	if (!io_open(c->original->dir, "mem", O_RDWR, &mem, e) ||
	    !take_thread(c, stop, mem, &in, e))
		return false;
	if (!collect_child(&in, c->child_pid, deadline, e) && e->code != ERR_NO_ANSWER)
		return false;
	c->child_pid = 0;
	return true;
}
