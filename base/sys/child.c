#include "base/sys/child.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/sys/clock.h"
#include "base/sys/io.h"
#include "base/sys/secret.h"

#define LOCK_TIME (1 * SECOND)

union fd_control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

void child_await(struct child *c, uint64_t deadline)
{
	for (uint64_t pause = MILLISECOND / 16; c->pid > 0 && !deadline_passed(deadline);
	     pause = MIN(2 * pause, 4 * MILLISECOND)) {
		if (waitpid(c->pid, NULL, WNOHANG) != 0)
			c->pid = 0;
		else
			clock_sleep(pause);
	}
}

void child_release(struct child *c)
{
	if (c->pid > 0) {
		kill(c->pid, SIGKILL);
		child_await(c, deadline_in(2 * SECOND));
	}
	fd_release(&c->socket);
	c->pid = 0;
}

static bool close_others(const struct child_task *task, int socket)
{
	io_close_others(task->fds, task->fd_count, socket);
	return io_reserve_standard();
}

/*
 * A page that we write to is left to the child alone, and with that loses our lock. So we wait
 * until the child has locked its memory, which it says by closing a pipe.
 */
static pid_t fork_locked(void)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return -1;
	SCOPED_FD int reading = ends[0];
	SCOPED_FD int writing = ends[1];
	const pid_t pid = fork();
	if (pid == 0 && !secret_lock_all())
		_exit(0);
	fd_release(&writing);
	if (pid > 0)
		deadline_poll(reading, POLLIN, deadline_in(LOCK_TIME));
	return pid;
}

bool child_start(struct child *c, const struct child_task *task, struct err *e)
{
	int pair[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0)
		return err_errno(e, "cannot make a socket pair");
	SCOPED_FD int ours = pair[0];
	SCOPED_FD int theirs = pair[1];
	/* Otherwise an out-of-band byte would wake our poll, and then leave our read blocked. */
	setsockopt(ours, SOL_SOCKET, SO_OOBINLINE, &(int){ 1 }, sizeof(int));
	const pid_t pid = host_has_swap() && secret_all_are_locked() ? fork_locked() : fork();
	if (pid < 0)
		return err_errno(e, "cannot start a helper process");
	if (pid == 0) {
		setsid();
		if (close_others(task, theirs))
			task->run(theirs, task->context);
		_exit(0);
	}
	*c = (struct child){ pid, TAKE(ours) };
	return true;
}

bool message_send_by(int socket, struct span message, int fd, uint64_t deadline, struct err *e)
{
	const uint64_t len = message.len;
	struct span rest[] = { SPAN(&len, sizeof len), message };
	union fd_control control = { .header = { CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS } };

	memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
	while (rest[0].len + rest[1].len > 0) {
		const bool passes_fd = fd > 0 && rest[0].len == sizeof len;
		struct iovec vectors[] = { { pointer_of((uintptr_t)rest[0].data), rest[0].len },
					   { pointer_of((uintptr_t)rest[1].data), rest[1].len } };
		const struct msghdr header = { .msg_iov = vectors,
					       .msg_iovlen = ARRAY_LEN(vectors),
					       .msg_control = passes_fd ? &control : NULL,
					       .msg_controllen = passes_fd ? sizeof control : 0 };
		const ssize_t sent = sendmsg(socket, &header, MSG_NOSIGNAL | MSG_DONTWAIT);
		if (sent < 0 && errno != EAGAIN)
			return err_errno(e, "cannot reach a helper process");
		if (sent < 0 && !deadline_poll(socket, POLLOUT, deadline))
			return err_set(e, ERR_NO_ANSWER, "a helper process did not listen in time");
		rest[1] = span_from(rest[1], subtract_capped((size_t)MAX(sent, 0), rest[0].len));
		rest[0] = span_from(rest[0], (size_t)MAX(sent, 0));
	}
	return true;
}

bool message_receive(int socket, size_t limit, uint64_t deadline, struct buf *out, int *fd,
		     struct err *e)
{
	uint64_t len = 0;
	struct iovec vector = { &len, sizeof len };
	union fd_control control = { 0 };
	struct msghdr header = { .msg_iov = &vector, .msg_iovlen = 1 };
	if (fd) {
		header.msg_control = &control;
		header.msg_controllen = CMSG_LEN(sizeof *fd);
	}
	if (!deadline_poll(socket, POLLIN, deadline))
		return err_set(e, ERR_NO_ANSWER, "a helper process did not answer in time");
	if (recvmsg(socket, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) != sizeof len)
		return err_set(e, EPIPE, "a helper process ended early");
	if (fd && control.header.cmsg_type == SCM_RIGHTS)
		memcpy(fd, CMSG_DATA(&control.header), sizeof *fd);
	if (len > limit)
		return err_set(e, EMSGSIZE, "a helper process said too much");

	buf_truncate(out, 0);
	uint8_t *into = buf_extend(out, len);
	size_t got = 0;
	if (!into)
		return err_memory(e);
	return io_read(socket, into, len, deadline, &got, e) &&
	       (got == len || err_set(e, EPIPE, "a helper process ended early"));
}

void outcome_send(int socket, const struct err *failure, int fd)
{
	const struct span message = failure ? SPAN(failure, sizeof *failure) : (struct span){ 0 };
	ignore_result(message_send(socket, message, fd, ERR_IGNORED)); /* nobody is left to tell */
}

bool outcome_receive(int socket, uint64_t deadline, int *fd, struct err *e)
{
	SCOPED(buf) message = { 0 };
	if (!message_receive(socket, sizeof *e, deadline, &message, fd, e))
		return false;
	if (message.len == 0)
		return true;
	const struct span text =
		span_string(span_from(buf_span(&message), offsetof(struct err, text)));
	return err_set(e, (int)span_le(buf_span(&message), 0, sizeof e->code), "%.*s",
		       SPAN_ARG(text));
}
