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
static const struct call ask_reaper_call = { SYS_prctl, { PR_GET_CHILD_SUBREAPER } };

static bool has_memory_for(const struct clone *c, uint64_t bytes)
{
	const struct cgroup_limit limit = cgroup_memory_limit(c->site.cgroup);
	const uint64_t margin =
		MIN(MAX(limit.is_set ? limit.max / 8 : 4 * MARGIN_MIN, MARGIN_MIN), MARGIN_MAX);
	return cgroup_memory_available(c->site.cgroup) > margin + bytes;
}

bool clone_is_affordable(const struct clone *c)
{
	return has_memory_for(c, 0);
}

bool clone_prepare(struct clone *c, struct live_memory *memory, struct err *e)
{
	enum { STRICT_OVERCOMMIT = 2 };
	uint64_t overcommit = 0;

	SCOPED_FD int trial = (int)syscall(SYS_pidfd_open, getpid(), 0);
	if (trial < 0 && errno == ENOSYS)
		return err_set(e, ENOTSUP,
			       "this kernel lacks pidfd_open, which keeps hold of a clone");
	VEC_EACH(m, c->site.mappings) {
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
	if (!has_memory_for(c, process_status(c->site.process, "VmPTE:") * KIB))
		return err_set(e, ENOTSUP, "its cgroup or the host is near its memory limit");
	return injection_site_prepare(&c->site, memory, e);
}

static bool take_thread(const struct clone *c, struct stop *stop, int mem, struct injection *in,
			struct err *e)
{
	return injection_take_thread(in, &c->site, stop, mem, &fork_call, 1, e);
}

/*
 * A double fork: an intermediate child makes the clone and exits, and the thread reaps that child.
 * The clone then belongs to init, so the process is left no zombie whenever we die.
 */
static bool make_orphan(struct clone *c, struct injection *in, uint64_t deadline, struct err *e)
{
	struct call second = fork_call;
	struct injected_child intermediate = { 0 };

	second.arguments[1] = injection_add_exit(in);
	if (!injected_child_share(&intermediate, in,
				  injection_add_frame(in, second, second.arguments[1]), deadline,
				  e))
		return false;
	c->pid = injected_child_run(&intermediate, in, deadline);
	return injected_child_collect(in, intermediate.inner_pid, deadline, e) &&
	       (c->pid > 0 || err_set(e, EAGAIN, "the kernel would not clone it"));
}

static bool make_child(struct clone *c, struct injection *in, uint64_t deadline, struct err *e)
{
	struct call call = fork_call;
	struct injected_child child = { 0 };

	call.arguments[1] = injection_add_exit(in);
	const bool is_made = injected_child_start(&child, in, call, in->resume, deadline, e);
	c->pid = child.pid;
	c->child_pid = child.inner_pid;
	return is_made;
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
	const bool may_ask = c->site.process->pid != 1 &&
			     io_identify(c->site.process->dir, "ns/pid", &space, ERR_IGNORED) &&
			     space.inode == HOST_PID_NAMESPACE &&
			     injection_may_call(in, sharing_clone_call) &&
			     injection_may_call(in, ask);
	if (may_ask && !injection_call_now(in, ask, in->resume, deadline, &result, &none, e))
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
	if (!io_open(c->site.process->dir, "mem", O_RDWR, &mem, e) ||
	    !take_thread(c, stop, mem, &in, e) ||
	    !ask_about_orphans(c, &in, deadline, &can_orphan, e))
		return false;
	if ((can_orphan ? make_orphan(c, &in, deadline, e) : make_child(c, &in, deadline, e)) &&
	    adopt(c, &in, deadline, e))
		return true;
	clone_kill(c);
	if (c->child_pid > 0)
		ignore_result(
			injected_child_collect(&in, TAKE(c->child_pid), deadline, ERR_IGNORED));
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
	const bool is_out_of_reach = c->pid > 0 && freezer_of(c->site.cgroup) == FREEZER_V1;
	const bool can_die =
		!is_out_of_reach || freezer_thaw_v1(c->site.cgroup, c->pid, ERR_IGNORED);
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
	if (!io_open(c->site.process->dir, "mem", O_RDWR, &mem, e) ||
	    !take_thread(c, stop, mem, &in, e))
		return false;
	if (!injected_child_collect(&in, c->child_pid, deadline, e) && e->code != ERR_NO_ANSWER)
		return false;
	c->child_pid = 0;
	return true;
}
