#include "capture/trace/tee.h"

#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include "base/sys/clock.h"
#include "base/sys/io.h"
#include "base/sys/secret.h"
#include "capture/trace/pty.h"

#define ANSWER_TIME (2 * SECOND)
enum { CHUNK = 64 * KIB, READS_PER_ANSWER = 32, FOREGROUND_CHECK_MS = 100 };

/* The state of the tee's own process. */
struct copier {
	int source, socket, resizes;
	struct pty pty; /* its master is 0 if the source is a pipe */
	struct buf tail;
	uint64_t total;
};

void tee_release(struct tee *t)
{
	fd_release(&t->socket);
	fd_release(&t->input);
}

static void remember(struct copier *c, struct span bytes)
{
	c->total += bytes.len;
	if (c->tail.len > 2 * TEE_TAIL_MAX)
		buf_drop_front(&c->tail, c->tail.len - TEE_TAIL_MAX);
	buf_add(&c->tail, bytes);
}

/* If our reader is gone, closing the source tells the command so. */
static void end_copying(struct copier *c)
{
	if (c->source > 0)
		close(STDERR_FILENO);
	fd_release(&c->source);
	c->pty.master = 0;
}

/* Returns whether there may be more. */
static bool copy_once(struct copier *c)
{
	uint8_t chunk[CHUNK];
	const ssize_t got = c->source > 0 ? read(c->source, chunk, sizeof chunk) : 0;

	if (got < 0 && (errno == EAGAIN || errno == EINTR))
		return false;
	struct span bytes = SPAN(chunk, (size_t)MAX(got, 0));
	if (c->pty.master > 0)
		bytes = pty_take_packet(&c->pty, bytes);
	remember(c, bytes);
	if (got <= 0 || !io_write(STDERR_FILENO, bytes, ERR_IGNORED))
		end_copying(c);
	return c->source > 0;
}

static void answer(struct copier *c)
{
	SCOPED(buf) message = { 0 };
	char request = 0;

	if (read(c->socket, &request, 1) != 1) {
		fd_release(&c->socket);
		return;
	}
	for (unsigned n = 0; n < READS_PER_ANSWER && copy_once(c); n++)
		continue;
	buf_add_le(&message, c->total, sizeof c->total);
	buf_add(&message,
		span_from(buf_span(&c->tail), subtract_capped(c->tail.len, TEE_TAIL_MAX)));
	send(c->socket, message.data, message.len, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static int polled(int fd)
{
	return fd > 0 ? fd : -1;
}

static void serve(struct copier *c)
{
	const bool wants_keys = c->pty.master > 0 && c->pty.is_raw;
	struct pollfd sources[] = { { polled(c->source), POLLIN },
				    { polled(c->socket), POLLIN },
				    { polled(c->resizes), POLLIN },
				    { wants_keys && pty_is_in_foreground() ? STDERR_FILENO : -1,
				      POLLIN },
				    { c->source > 0 ? STDERR_FILENO : -1, 0 } };
	struct signalfd_siginfo resize;

	poll(sources, ARRAY_LEN(sources), wants_keys ? FOREGROUND_CHECK_MS : -1);
	if (sources[2].revents != 0 && read(c->resizes, &resize, sizeof resize) > 0)
		pty_copy_size(&c->pty);
	if (sources[0].revents != 0)
		copy_once(c);
	else if (sources[4].revents != 0)
		end_copying(c);
	else if (sources[3].revents != 0)
		pty_pass_keys(&c->pty);
	if (sources[1].revents != 0)
		answer(c);
}

static _Noreturn void become_tee(struct copier c)
{
	sigset_t all, resizes;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	sigemptyset(&resizes);
	sigaddset(&resizes, SIGWINCH);
	io_close_others((const int[]){ c.source, c.socket }, 2, STDERR_FILENO);
	ignore_result(io_reserve_standard());
	c.resizes = c.pty.master > 0 ? signalfd(-1, &resizes, SFD_NONBLOCK) : 0;
	secret_lock_all();
	prctl(PR_SET_NAME, "inquest-tee");
	fcntl(c.source, F_SETFL, O_NONBLOCK);
	while (c.source > 0 || c.socket > 0)
		serve(&c);
	_exit(EXIT_SUCCESS);
}

/* As under inetd, where the command may use any of the three as a socket. */
static bool is_connection(struct file_id stream)
{
	struct file_id in;

	return S_ISSOCK(stream.mode) && io_identify(STDIN_FILENO, "", &in, ERR_IGNORED) &&
	       file_id_equal(in, stream);
}

static bool open_ends(struct tee *t, struct copier *c)
{
	struct file_id out, err, input;
	int ends[2];

	if (!io_identify(STDERR_FILENO, "", &err, ERR_IGNORED) || S_ISREG(err.mode) ||
	    is_connection(err) ||
	    (isatty(STDERR_FILENO) ? !pty_open(&c->pty, ends) : pipe2(ends, O_CLOEXEC) != 0))
		return false;
	c->source = ends[0];
	t->input = ends[1];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return false;
	c->socket = ends[0];
	t->socket = ends[1];
	t->has_stdout = (S_ISFIFO(err.mode) || S_ISSOCK(err.mode)) &&
			io_identify(STDOUT_FILENO, "", &out, ERR_IGNORED) &&
			file_id_equal(out, err);
	if (!io_identify(t->input, "", &input, ERR_IGNORED))
		return false;
	t->device = input.device;
	t->inode = input.inode;
	return true;
}

void tee_start(struct tee *t)
{
	struct copier c = { 0 };
	const pid_t pid = open_ends(t, &c) ? fork() : -1;

	if (pid == 0)
		become_tee(c);
	fd_release(&c.source);
	fd_release(&c.socket);
	if (pid < 0) {
		tee_release(t);
		*t = (struct tee){ 0 };
	}
}

void tee_redirect(const struct tee *t)
{
	if (t->input > 0)
		dup2(t->input, STDERR_FILENO);
	if (t->input > 0 && t->has_stdout)
		dup2(t->input, STDOUT_FILENO);
}

/* An answer that came too late for an earlier question is dropped. */
static bool ask(const struct tee *t)
{
	char byte = 0;

	while (t->socket > 0 && recv(t->socket, &byte, 1, MSG_DONTWAIT) > 0)
		continue;
	return t->socket > 0 && send(t->socket, &byte, 1, MSG_DONTWAIT | MSG_NOSIGNAL) == 1;
}

uint64_t tee_read(const struct tee *t, struct buf *tail)
{
	enum { MESSAGE_MAX = sizeof(uint64_t) + TEE_TAIL_MAX };

	buf_truncate(tail, 0);
	uint8_t *room = buf_extend(tail, MESSAGE_MAX);
	const ssize_t got =
		room && ask(t) && deadline_poll(t->socket, POLLIN, deadline_in(ANSWER_TIME))
			? recv(t->socket, room, MESSAGE_MAX, MSG_DONTWAIT)
			: 0;
	buf_truncate(tail, (size_t)MAX(got, 0));
	const uint64_t total = span_le(buf_span(tail), 0, sizeof total);
	buf_drop_front(tail, MIN(tail->len, sizeof total));
	return total;
}

void tee_flush(const struct tee *t)
{
	for (const bool has_asked = ask(t);
	     has_asked && !deadline_poll(t->socket, POLLIN, deadline_in(SECOND / 10)) &&
	     !interrupt_pending();)
		continue;
}
