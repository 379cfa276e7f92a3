#include "capture/trace/userfault.h"

#include <linux/close_range.h>
#include <linux/userfaultfd.h>
#include <sys/syscall.h>

#include "base/sys/linux.h"

/* This gives the child an empty table of descriptors, without copying the process's first. */
static const struct call unshare_call = { SYS_close_range, { 0, UINT32_MAX, CLOSE_RANGE_UNSHARE } };
static const struct call userfault_call = { SYS_userfaultfd, { O_CLOEXEC | UFFD_USER_MODE_ONLY } };

static bool call_in_child(struct injection *child, struct call call, uint64_t leave,
			  uint64_t deadline, long *result, struct err *e)
{
	pid_t none = 0;

	if (!injection_call(child, call, leave, deadline, result, &none, e))
		return false;
	errno = (int)-*result;
	return *result >= 0 || err_errno(e, "the kernel gives it no userfaultfd");
}

/* Between our calls, and after them, the child's next step is always to exit. */
static bool make_in_child(const struct injection *in, pid_t pid, uint64_t leave, uint64_t deadline,
			  int *out, struct err *e)
{
	struct tracee thread = { .tid = pid };
	struct injection child = *in;
	long fd = 0;

	child.thread = &thread;
	tracee_wait(&thread, deadline);
	if (!call_in_child(&child, unshare_call, leave, deadline, &fd, e) ||
	    !call_in_child(&child, userfault_call, leave, deadline, &fd, e))
		return false;
	SCOPED_FD int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	*out = (int)syscall(SYS_pidfd_getfd, pidfd, fd, 0);
	return *out > 0 || err_errno(e, "cannot take its userfaultfd");
}

bool userfault_make(const struct injection_site *site, struct stop *stop, uint64_t deadline,
		    int *out, struct err *e)
{
	const struct call needed[] = { sharing_clone_call, unshare_call, userfault_call };
	SCOPED_FD int mem = 0;
	SCOPED(injection) in = { 0 };
	struct injected_child child = { 0 };

	if (!io_open(site->process->dir, "mem", O_RDWR, &mem, e) ||
	    !injection_take_thread(&in, site, stop, mem, needed, ARRAY_LEN(needed), e))
		return false;
	const uint64_t leave = injection_add_exit(&in);
	if (!injected_child_share(&child, &in, leave, deadline, e))
		return false;
	const bool is_made = make_in_child(&in, child.pid, leave, deadline, out, e);
	injected_child_run(&child, &in, deadline);
	return injected_child_collect(&in, child.inner_pid, deadline, is_made ? e : ERR_IGNORED) &&
	       is_made;
}
