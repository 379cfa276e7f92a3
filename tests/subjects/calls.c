/*
 * Threads that block in system calls, most of them halfway through a transfer. The step "block"
 * starts them, and "finish-calls" serves them and prints each wrong result.
 */
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <ucontext.h>
#include <unistd.h>

#include "tests/subjects/subject.h"

/* A call that receives gets EARLY bytes before it blocks, and the rest at the end. */
enum { SENT = 1000000, RECEIVED = 40, EARLY = 10, SMALL_BUFFER = 65536 };

struct blocked {
	const char *name;
	void (*connect)(int ends[2]); /* the call is made on the first */
	ssize_t (*call)(int fd, uint8_t *data);
	size_t size, early;
	/* Once it has started: */
	int ends[2];
	uint8_t *data;
	atomic_int tid;
	atomic_bool has_returned;
	ssize_t result;
};

static uint8_t pattern[SENT];

static void set_option(int fd, int name, int value)
{
	require(setsockopt(fd, SOL_SOCKET, name, &value, sizeof value) == 0, "setsockopt");
}

static void by_pipe(int ends[2])
{
	int both[2];

	require(pipe(both) == 0, "pipe");
	ends[0] = both[1];
	ends[1] = both[0];
}

static void by_stream(int ends[2])
{
	require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "socketpair");
	set_option(ends[0], SO_SNDBUF, SMALL_BUFFER);
}

static void by_datagrams(int ends[2])
{
	require(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0, "socketpair");
}

/* The peer has a name that is longer than a struct sockaddr. */
static void by_named_stream(int ends[2])
{
	struct sockaddr_un name = { AF_UNIX };

	by_stream(ends);
	snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "subject-%090d", getpid());
	require(bind(ends[1], (struct sockaddr *)&name, sizeof name) == 0, "bind");
}

static void with_low_water(int ends[2])
{
	by_stream(ends);
	set_option(ends[0], SO_RCVLOWAT, RECEIVED);
}

static void with_timeouts(int ends[2])
{
	const struct timeval hour = { 3600 };

	by_stream(ends);
	require(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &hour, sizeof hour) == 0 &&
			setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &hour, sizeof hour) == 0,
		"setsockopt");
}

static void by_tcp(int ends[2])
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t len = sizeof address;
	const int listener = socket(AF_INET, SOCK_STREAM, 0);

	ends[0] = socket(AF_INET, SOCK_STREAM, 0);
	set_option(ends[0], SO_SNDBUF, SMALL_BUFFER);
	set_option(listener, SO_RCVBUF, SMALL_BUFFER);
	require(bind(listener, (struct sockaddr *)&address, len) == 0 && listen(listener, 1) == 0 &&
			getsockname(listener, (struct sockaddr *)&address, &len) == 0 &&
			connect(ends[0], (struct sockaddr *)&address, len) == 0,
		"connect");
	ends[1] = accept(listener, NULL, NULL);
	close(listener);
}

static void by_terminal(int ends[2])
{
	struct termios mode = { 0 };

	cfmakeraw(&mode);
	mode.c_cc[VMIN] = RECEIVED;
	require(openpty(&ends[1], &ends[0], NULL, &mode, NULL) == 0, "openpty");
}

/* Three pieces, so that a call is cut in the middle one. */
#define PIECES(data, size)                                 \
	((struct iovec[]){ { data, 3 },                    \
			   { (data) + 3, (size) / 2 - 3 }, \
			   { (data) + (size) / 2, (size) / 2 } })
#define MESSAGE(data, size) ((struct msghdr){ .msg_iov = PIECES(data, size), .msg_iovlen = 3 })

static NOINLINE ssize_t call_write(int fd, uint8_t *data)
{
	return write(fd, data, SENT);
}

static ssize_t call_writev(int fd, uint8_t *data)
{
	return writev(fd, PIECES(data, SENT), 3);
}

static ssize_t call_pwritev2(int fd, uint8_t *data)
{
	return syscall(SYS_pwritev2, fd, PIECES(data, SENT), 3L, -1L, -1L, 0L);
}

static ssize_t call_send(int fd, uint8_t *data)
{
	return send(fd, data, SENT, MSG_NOSIGNAL);
}

static ssize_t call_sendmsg(int fd, uint8_t *data)
{
	return sendmsg(fd, &MESSAGE(data, SENT), 0);
}

static ssize_t call_sendmmsg(int fd, uint8_t *data)
{
	struct mmsghdr m[] = { { MESSAGE(data, SENT / 2) },
			       { MESSAGE(data + SENT / 2, SENT / 2) } };

	return sendmmsg(fd, m, 2, 0) == 2 ? (ssize_t)m[0].msg_len + m[1].msg_len : -1;
}

static ssize_t call_sendfile(int fd, uint8_t *data)
{
	const int file = memfd_create("sent", 0);

	require(write(file, data, SENT) == SENT, "memfd");
	return sendfile(fd, file, &(off_t){ 0 }, SENT);
}

/* It asks for more than the pipe has, which splice does not wait for. */
static ssize_t call_splice(int fd, uint8_t *data)
{
	int ends[2];

	by_pipe(ends);
	require(fcntl(ends[0], F_SETPIPE_SZ, MEGABYTE) > 0 && write(ends[0], data, SENT) == SENT,
		"a large pipe");
	return splice(ends[1], NULL, fd, NULL, (size_t)2 * SENT, 0);
}

static ssize_t call_read(int fd, uint8_t *data)
{
	return read(fd, data, SENT);
}

static ssize_t call_recv(int fd, uint8_t *data)
{
	return recv(fd, data, RECEIVED, MSG_WAITALL);
}

static ssize_t call_recvfrom(int fd, uint8_t *data)
{
	struct sockaddr peers[8] = { 0 };
	socklen_t room = sizeof peers[0];
	const ssize_t count = recvfrom(fd, data, RECEIVED, MSG_WAITALL, peers, &room);

	return peers[1].sa_family == 0 ? count : -1;
}

static ssize_t call_recvmsg(int fd, uint8_t *data)
{
	return recvmsg(fd, &MESSAGE(data, RECEIVED), MSG_WAITALL);
}

static ssize_t call_recvmmsg(int fd, uint8_t *data)
{
	struct mmsghdr m[] = { { MESSAGE(data, EARLY) }, { MESSAGE(data + EARLY, RECEIVED) } };

	return recvmmsg(fd, m, 2, 0, NULL) == 2 ? (ssize_t)m[0].msg_len + m[1].msg_len : -1;
}

static ssize_t call_epoll(int fd, uint8_t *data)
{
	struct epoll_event event = { EPOLLIN };
	const int set = epoll_create1(0);

	require(epoll_ctl(set, EPOLL_CTL_ADD, fd, &event) == 0, "epoll");
	return epoll_wait(set, &event, 1, -1) == 1 ? call_read(fd, data) : -1;
}

static struct blocked calls[] = {
	{ "write", by_pipe, call_write, SENT },
	{ "writev", by_pipe, call_writev, SENT },
	{ "pwritev2", by_stream, call_pwritev2, SENT },
	{ "stream-write", by_stream, call_write, SENT },
	{ "terminal-write", by_terminal, call_write, SENT },
	{ "send", by_tcp, call_send, SENT },
	{ "timed-send", with_timeouts, call_send, SENT },
	{ "sendmsg", by_stream, call_sendmsg, SENT },
	{ "sendmmsg", by_stream, call_sendmmsg, SENT },
	{ "sendfile", by_tcp, call_sendfile, SENT },
	{ "splice", by_stream, call_splice, SENT },
	{ "recv", by_tcp, call_recv, RECEIVED, EARLY },
	{ "recvfrom", by_named_stream, call_recvfrom, RECEIVED, EARLY },
	{ "recvmsg", by_stream, call_recvmsg, RECEIVED, EARLY },
	{ "recvmmsg", by_datagrams, call_recvmmsg, RECEIVED, EARLY },
	{ "low-water", with_low_water, call_read, RECEIVED, EARLY },
	{ "terminal-read", by_terminal, call_read, RECEIVED, EARLY },
	{ "timed-read", with_timeouts, call_read, RECEIVED },
	{ "epoll", by_stream, call_epoll, RECEIVED },
	{ NULL },
};

static void *make_call(void *argument)
{
	struct blocked *b = argument;

	pthread_setname_np(pthread_self(), b->name);
	b->tid = (pid_t)syscall(SYS_gettid);
	b->result = b->call(b->ends[0], b->data);
	b->has_returned = true;
	return NULL;
}

static bool is_asleep(pid_t tid)
{
	char path[64], status[4096] = "";

	snprintf(path, sizeof path, "/proc/self/task/%d/status", tid);
	const int fd = open(path, O_RDONLY);
	const bool is_read = read(fd, status, sizeof status - 1) > 0;
	close(fd);
	return is_read && strstr(status, "State:\tS") &&
	       strstr(status, "SigPnd:\t0000000000000000");
}

static void await_sleep(const struct blocked *b)
{
	while (!b->has_returned && !is_asleep(b->tid))
		usleep(500);
}

static void start_call(struct blocked *b)
{
	b->connect(b->ends);
	b->data = b->size == SENT ? pattern : calloc(1, SENT);
	require(b->early == 0 || write(b->ends[1], pattern, b->early) > 0, "write");
	start_thread(make_call, b);
	while (b->tid == 0)
		usleep(500);
	await_sleep(b);
}

/* Starts the call with that name, or all. */
static void start_calls(const char *name)
{
	for (size_t i = 0; i < SENT; i++)
		pattern[i] = (uint8_t)(i % 251);
	for (struct blocked *b = calls; b->name; b++)
		if (!*name || strcmp(name, b->name) == 0)
			start_call(b);
}

static void signal_thread(const struct blocked *b, int number)
{
	if (number != 0 && syscall(SYS_tgkill, getpid(), (pid_t)b->tid, number) == 0)
		await_sleep(b);
}

/* Returns how many bytes came, all in the right order. */
static size_t drain(const struct blocked *b, int signal_number)
{
	static uint8_t piece[SENT / 8];
	size_t count = 0;

	for (bool is_last = false; !is_last;) {
		is_last = b->has_returned && (b->result < 0 || count >= (size_t)b->result);
		if (poll(&(struct pollfd){ b->ends[1], POLLIN }, 1, 1) <= 0)
			continue;
		const ssize_t len = read(b->ends[1], piece, sizeof piece);
		require(len > 0 && count + (size_t)len <= SENT &&
				memcmp(piece, pattern + count, (size_t)len) == 0,
			b->name);
		count += (size_t)len;
		await_sleep(b);
		signal_thread(b, signal_number);
	}
	return count;
}

static size_t feed(const struct blocked *b)
{
	require(write(b->ends[1], pattern + b->early, b->size - b->early) > 0, "write");
	while (!b->has_returned)
		usleep(500);
	return memcmp(b->data, pattern, b->size) == 0 ? b->size : 0;
}

/* `value` may be a signal, which each thread gets again and again while it is served. */
static void finish_calls(const char *value)
{
	size_t whole = 0;

	for (const struct blocked *b = calls; b->name; b++) {
		if (b->tid == 0)
			continue;
		signal_thread(b, (int)number(value));
		const size_t moved = b->size == SENT ? drain(b, (int)number(value)) : feed(b);
		if (moved == b->size && b->result == (ssize_t)moved)
			whole++;
		else
			printf("%s returned %zd and moved %zu\n", b->name, b->result, moved);
	}
	printf("%zu whole\n", whole);
}

static void do_nothing(int signal_number)
{
	(void)signal_number;
}

/* Sends each thread a signal whose handler has SA_RESTART. */
static void interrupt_calls(const char *value)
{
	(void)value;
	signal(SIGUSR1, do_nothing);
	for (const struct blocked *b = calls; b->name; b++)
		if (b->tid != 0)
			signal_thread(b, SIGUSR1);
}

/* Shuts each socket down for sending, which must end its call. */
static void shut_calls(const char *value)
{
	(void)value;
	for (const struct blocked *b = calls; b->name; b++) {
		if (b->tid == 0)
			continue;
		require(shutdown(b->ends[0], SHUT_WR) == 0, "shutdown");
		await_sleep(b);
		printf("%s %s\n", b->name,
		       b->has_returned && b->result > 0 ? "returned a count" : "hangs or failed");
	}
}

static void write_output(void)
{
	require(call_write(STDOUT_FILENO, pattern) > 0, "write");
}

/* Writes SENT bytes to standard output, in one call. */
static void write_once(const char *value)
{
	(void)value;
	write_output();
}

#ifdef __GLIBC__ /* musl has no makecontext */
/* The same, from a coroutine that has other data right beneath its small stack. */
static void write_from_coroutine(const char *value)
{
	static struct {
		uint8_t neighbour[PAGE], stack[512];
	} memory;
	static const uint8_t zeros[PAGE];
	ucontext_t back, coroutine;

	(void)value;
	require(write(STDOUT_FILENO, "", 0) == 0 && getcontext(&coroutine) == 0, "getcontext");
	coroutine.uc_stack = (stack_t){ memory.stack, .ss_size = sizeof memory.stack };
	coroutine.uc_link = &back;
	makecontext(&coroutine, write_output, 0);
	swapcontext(&back, &coroutine);
	require(memcmp(memory.neighbour, zeros, PAGE) == 0,
		"the data beneath the stack has changed");
}
#endif

const struct step call_steps[] = {
	{ "block", start_calls },
	{ "interrupt-calls", interrupt_calls },
	{ "shut-calls", shut_calls },
	{ "finish-calls", finish_calls },
	{ "write-once", write_once },
#ifdef __GLIBC__
	{ "coroutine-write", write_from_coroutine },
#endif
	{ NULL, NULL },
};
