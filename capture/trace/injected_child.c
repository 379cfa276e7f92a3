#include "capture/trace/injected_child.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "capture/trace/freezer.h"

const struct call sharing_clone_call = { SYS_clone,
					 { CLONE_VM | CLONE_FILES | CLONE_PARENT_SETTID } };
static const struct call wait_call = { SYS_wait4, { INT32_MAX, 0, __WCLONE } };
static const struct call exit_call = { SYS_exit, { 0 } };

bool injection_site_prepare(struct injection_site *site, struct live_memory *memory, struct err *e)
{
	enum { TASKS_SPARE = 8 };
	const struct cgroup_limit tasks = cgroup_pids_limit(site->cgroup);

	if (site->process->word != sizeof(void *))
		return err_set(e, ENOTSUP, "it is a 32-bit process");
	if (freezer_of(site->cgroup) != FREEZER_NONE)
		return err_set(e, ENOTSUP, "its cgroup is frozen");
	if (process_status(site->process, "Seccomp:") != 0 && prctl(PR_GET_SECCOMP) > 0)
		return err_set(
			e, ENOTSUP,
			"it has a seccomp filter, which the kernel does not let us read while "
			"inquest runs under one too");
	if (tasks.is_set && tasks.used + TASKS_SPARE > tasks.max)
		return err_set(e, ENOTSUP, "its cgroup is near pids.max");
	return gadgets_find(memory, &site->gadgets, e);
}

static bool may_call_all(const struct injection *in, const struct call *calls, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!injection_may_call(in, calls[i]))
			return false;
	return true;
}

bool injection_take_thread(struct injection *in, const struct injection_site *site,
			   struct stop *stop, int mem, const struct call *calls, size_t count,
			   struct err *e)
{
	const struct call always[] = { { SYS_rt_sigreturn, { 0 } }, wait_call, exit_call };

	*in = (struct injection){ .cgroup = site->cgroup,
				  .basis.gadgets = site->gadgets,
				  .mem = mem };
	VEC_EACH(t, &stop->threads) {
		if (t->state == TRACEE_RUNNING)
			return err_set(e, ENOTSUP, "one of its threads is stuck in the kernel");
		if (!in->thread && injection_suits(t, site->mappings, mem))
			in->thread = t;
	}
	if (!in->thread)
		return err_set(e, ENOTSUP,
			       "it is stopped, or none of its threads is on an ordinary stack with "
			       "room to spare");
	if (!may_call_all(in, always, ARRAY_LEN(always)) || !may_call_all(in, calls, count))
		return err_set(
			e, ENOTSUP,
			"its seccomp filter forbids a call that we need of it, or we may not "
			"read that filter");
	return injection_begin(in, e);
}

bool injection_call_now(struct injection *in, struct call call, uint64_t then, uint64_t deadline,
			long *result, pid_t *child, struct err *e)
{
	if (injection_call(in, call, then, deadline, result, child, e))
		return true;
	injection_recall(in);
	return false;
}

uint64_t injection_add_exit(struct injection *in)
{
	return injection_add_frame(in, exit_call, in->resume);
}

bool injected_child_start(struct injected_child *c, struct injection *in, struct call call,
			  uint64_t then, uint64_t deadline, struct err *e)
{
	long result = 0;

	if (!call.arguments[1] || !then)
		return err_set(e, EIO, "cannot write to its stack");
	if (!injection_call_now(in, call, then, deadline, &result, &c->pid, e))
		return false;
	c->inner_pid = (pid_t)MAX(result, 0);
	errno = (int)-result;
	return result > 0 || err_errno(e, "the kernel would not clone it");
}

bool injected_child_share(struct injected_child *c, struct injection *in, uint64_t first,
			  uint64_t deadline, struct err *e)
{
	struct call call = sharing_clone_call;
	const uint64_t collect = injection_add_frame(in, wait_call, in->resume);

	call.arguments[1] = first;
	call.arguments[2] = injection_argument_of(collect);
	return injected_child_start(c, in, call, collect, deadline, e);
}

/* We reap it too, so that its real parent is notified. */
pid_t injected_child_run(const struct injected_child *c, const struct injection *in,
			 uint64_t deadline)
{
	struct tracee t = { .tid = c->pid };
	unsigned long created = 0;

	for (freezer_await_tracee(in->cgroup, &t, deadline); t.state == TRACEE_STOPPED;
	     freezer_await_tracee(in->cgroup, &t, deadline)) {
		if (tracee_event(&t) == PTRACE_EVENT_CLONE)
			ptrace(PTRACE_GETEVENTMSG, c->pid, NULL, &created);
		ptrace(PTRACE_CONT, c->pid, NULL, NULL);
	}
	waitpid(c->pid, NULL, __WALL | WNOHANG);
	return (pid_t)created;
}

bool injected_child_collect(struct injection *in, pid_t inner_pid, uint64_t deadline, struct err *e)
{
	struct call call = wait_call;
	long result = 0;
	pid_t none = 0;

	call.arguments[0] = (uint64_t)inner_pid;
	return injection_call(in, call, in->resume, deadline, &result, &none, e);
}
