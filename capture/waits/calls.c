#include "capture/waits/calls.h"

#include <linux/futex.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/data/reader.h"
#include "bundle/elf/arch.h"

static bool parse(struct span text, struct blocked_call *c)
{
	if (!span_to_u64(span_word(&text), 10, &c->number))
		return false;
	ARRAY_EACH(argument, c->arguments) {
		struct span word = span_word(&text);
		if (!span_skip(&word, "0x") || !span_to_u64(word, 16, argument))
			return false;
	}
	return true;
}

/* A library gives a blocking socket its timeout by a poll of that socket alone. */
static void classify_poll(struct blocked_call *c, int memory, bool has_timeout)
{
	struct pollfd polled;

	if (c->arguments[1] != 1 || memory <= 0 ||
	    !reader_read(reader_of_fd(&memory), c->arguments[0], &polled, sizeof polled,
			 ERR_IGNORED))
		return;
	c->kind = polled.events & POLLOUT ? CALL_WRITE : CALL_READ;
	c->fd = polled.fd;
	c->has_timeout = has_timeout;
}

static void classify(struct blocked_call *c, int memory)
{
	const uint64_t *a = c->arguments;

	c->fd = (int)a[0];
	switch (c->number) {
	case SYS_read:
	case SYS_readv:
	case SYS_recvfrom:
	case SYS_recvmsg:
		c->kind = CALL_READ;
		break;
	case SYS_write:
	case SYS_writev:
	case SYS_sendto:
	case SYS_sendmsg:
	case SYS_sendfile:
		c->kind = CALL_WRITE;
		break;
	case SYS_connect:
		c->kind = CALL_CONNECT;
		break;
	case SYS_fcntl:
	case SYS_flock:
		c->kind = CALL_LOCK_FILE;
		break;
#ifdef SYS_poll
	case SYS_poll:
		classify_poll(c, memory, (int)a[2] >= 0);
		break;
#endif
	case SYS_ppoll:
		classify_poll(c, memory, a[2] != 0);
		break;
	case SYS_wait4:
	case SYS_waitid:
		c->kind = CALL_WAIT_FOR_CHILD;
		c->child = c->number == SYS_wait4 ? MAX((pid_t)a[0], 0)
			   : a[0] == P_PID	  ? (pid_t)a[1]
						  : 0;
		break;
	case SYS_semop:
	case SYS_semtimedop:
		c->kind = CALL_SEMAPHORE;
		c->has_timeout = c->number == SYS_semtimedop && a[3] != 0;
		break;
	case SYS_futex:
		c->kind = a[1] & FUTEX_PRIVATE_FLAG ? CALL_OTHER : CALL_SHARED_FUTEX;
		c->has_timeout = a[3] != 0;
		break;
	default:
		break;
	}
}

/* A thread that is stopped shows the call that it has just left. */
static bool is_asleep(const struct process *p, pid_t tid)
{
	SCOPED(buf) stat = { 0 };

	return io_read_file(p->dir, path_format("task/%d/stat", tid).text, STATUS_MAX, &stat,
			    ERR_IGNORED) &&
	       span_only(stat_word(buf_span(&stat), STAT_STATE), "SD");
}

bool blocked_call_read(const struct process *p, pid_t tid, int memory, struct blocked_call *out)
{
	SCOPED(buf) text = { 0 };
	struct blocked_call call = { 0 };

	if (p->word != arch_native()->word ||
	    !io_read_file(p->dir, path_format("task/%d/syscall", tid).text, KIB, &text,
			  ERR_IGNORED) ||
	    !parse(buf_span(&text), &call))
		return false;
	classify(&call, memory);
	*out = call;
	return call.kind == CALL_OTHER || is_asleep(p, tid);
}
