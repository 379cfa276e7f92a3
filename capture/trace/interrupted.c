#include "capture/trace/interrupted.h"

#include <linux/io_uring.h>
#include <sys/syscall.h>

#include "base/sys/linux.h"
#include "capture/trace/continuation.h"
#include "capture/trace/remainder.h"
#include "capture/trace/thread.h"

/*
 * Whether a call that has failed with EINTR can simply be made again. One with a timeout among its
 * arguments cannot: nothing says how long it has waited, and the program's timers would be late.
 */
static bool can_start_over(const struct system_call *call)
{
	switch (call->number) {
#ifdef SYS_epoll_wait
	case SYS_epoll_wait:
#endif
	case SYS_epoll_pwait:
		return (int)call->arguments[3] < 0;
	case SYS_epoll_pwait2:
	case SYS_semtimedop:
		return call->arguments[3] == 0;
	case SYS_rt_sigtimedwait:
		return call->arguments[2] == 0;
	case SYS_io_getevents:
	case SYS_recvmmsg:
		return call->arguments[4] == 0;
	case SYS_io_uring_enter:
		return !(call->arguments[3] & IORING_ENTER_EXT_ARG);
	case SYS_semop:
	/* The rest fail in this way on a socket that has SO_RCVTIMEO or SO_SNDTIMEO. */
	case SYS_accept:
	case SYS_accept4:
	case SYS_connect:
	case SYS_read:
	case SYS_readv:
	case SYS_preadv2:
	case SYS_recvfrom:
	case SYS_recvmsg:
	case SYS_write:
	case SYS_writev:
	case SYS_pwritev2:
	case SYS_sendto:
	case SYS_sendmsg:
	case SYS_sendmmsg:
	case SYS_sendfile:
	case SYS_splice:
		return true;
	default:
		return false;
	}
}

static bool is_handled(pid_t tid, int signal)
{
	SCOPED(buf) status = { 0 };

	return signal != 0 && thread_read(tid, "status", &status) &&
	       status_has_signal(buf_span(&status), "SigCgt:", signal);
}

void interrupted_call_repair(pid_t tid, int signal, struct mappings *map)
{
	struct returning_call c;

	if (!call_read(tid, &c))
		return;
	if (c.result == -EINTR && can_start_over(&c.call)) {
		c.result = RESTART_UNLESS_HANDLED;
		ignore_result(call_write(tid, &c));
	} else if (remainder_may_exist(&c) && !is_handled(tid, signal)) {
		continuation_begin(tid, c, map);
	}
}
