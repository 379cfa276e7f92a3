#include "collector/entry/listen.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/sys/clock.h"
#include "base/sys/secret.h"
#include "collector/audit.h"
#include "collector/entry/crash.h"
#include "collector/host/coredump_socket.h"
#include "collector/host/kernel_settings.h"

/* Further crashes wait in the socket's queue. */
enum { HANDLERS_MAX = PIPE_LIMIT_WANTED };
#define RETRY_AFTER (100 * MILLISECOND)

struct listener {
	const struct listening *options;
	int socket, signals;
	struct file_id own_file; /* of a socket that we have bound; else zeros */
	size_t handlers;
	bool is_ending;
};

static void listener_release(struct listener *l)
{
	fd_release(&l->socket);
	fd_release(&l->signals);
}

/* As the kernel does for a piped handler, this puts the core on standard input. */
static _Noreturn void handle(const struct listener *l, int connection)
{
	const struct home *home = l->options->home;
	struct crash_args args;
	sigset_t children;

	setsid();
	prctl(PR_SET_NAME, "inquest");
	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	sigprocmask(SIG_UNBLOCK, &children, NULL);
	dup2(connection, STDIN_FILENO);
	io_close_others((const int[]){ STDIN_FILENO, STDOUT_FILENO }, 2, STDERR_FILENO);
	if (!coredump_socket_identify(STDIN_FILENO, &args))
		_exit(EXIT_SUCCESS);
	args.home = home->config_is_chosen ? home->config.text : NULL;
	args.store = home->store_is_chosen ? home->store.text : NULL;
	secret_lock_all();
	/* It reports its own failures, in the kernel's log. */
	_exit(crash_handle(&args, l->options->stored, ERR_IGNORED) ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* Returns whether there was a connection. One that is accepted is never dropped. */
static bool accept_one(struct listener *l)
{
	SCOPED_FD int connection = accept4(l->socket, NULL, NULL, SOCK_CLOEXEC);
	pid_t handler = 0;

	if (connection < 0) {
		if (errno != EAGAIN)
			clock_sleep(RETRY_AFTER);
		return false;
	}
	for (const uint64_t deadline = deadline_in(MINUTE);
	     (handler = fork()) < 0 && !deadline_passed(deadline);)
		clock_sleep(RETRY_AFTER);
	if (handler == 0)
		handle(l, connection);
	if (handler < 0)
		audit_to_kernel("a crash is lost: the listener cannot start a handler");
	l->handlers += handler > 0;
	return true;
}

static void take_signals(struct listener *l)
{
	struct signalfd_siginfo signal;
	int status = 0;

	while (read(l->signals, &signal, sizeof signal) == sizeof signal)
		l->is_ending = l->is_ending || signal.ssi_signo != SIGCHLD;
	while (waitpid(-1, &status, WNOHANG) > 0) {
		l->handlers -= l->handlers > 0;
		if (WIFSIGNALED(status))
			audit_to_kernel("a crash may be lost: its handler was ended by signal %d",
					WTERMSIG(status));
	}
}

static bool watch_signals(struct listener *l, struct err *e)
{
	sigset_t watched;

	interrupt_defer();
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, NULL, &watched);
	sigaddset(&watched, SIGCHLD);
	sigprocmask(SIG_BLOCK, &watched, NULL);
	l->signals = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
	return l->signals > 0 || err_errno(e, "cannot watch for signals");
}

static bool open_socket(struct listener *l, struct err *e)
{
	l->socket = coredump_socket_inherited();
	if (l->socket == 0) {
		const enum listener_state before = coredump_socket_state();
		if (before == LISTENER_DEAD)
			audit_to_kernel("the last listener has died, and any crash since then is "
					"lost; the kernel has logged each");
		if (before == LISTENER_THERE)
			l->options->tell("taking over from another listener");
		if (!coredump_socket_bind(&l->socket, e) ||
		    !io_identify(AT_FDCWD, COREDUMP_SOCKET, &l->own_file, e))
			return false;
	}
	return fcntl(l->socket, F_SETFL, O_NONBLOCK) == 0 || err_errno(e, "cannot use the socket");
}

/* systemd keeps its socket, and what waits there, for our successor. Our own ends with us. */
static void close_own_socket(struct listener *l)
{
	struct file_id now;

	if (io_identify(AT_FDCWD, COREDUMP_SOCKET, &now, ERR_IGNORED) &&
	    file_id_equal(now, l->own_file)) {
		unlink(COREDUMP_SOCKET);
		audit_to_kernel(
			"the listener has stopped, so crashes are lost until it starts again");
	}
	while (accept_one(l))
		continue;
}

bool listen_for_crashes(const struct listening *options, struct err *e)
{
	SCOPED(listener) l = { options };

	if (geteuid() != 0)
		return err_set(e, EPERM, "only root may take crashes; run 'sudo inquest listen'");
	if (!coredump_socket_check_kernel(e) || !watch_signals(&l, e) || !open_socket(&l, e))
		return false;
	options->tell("listening at " COREDUMP_SOCKET);
	while (!l.is_ending) {
		struct pollfd events[] = { { l.signals, POLLIN },
					   { l.handlers < HANDLERS_MAX ? l.socket : -1, POLLIN } };
		poll(events, ARRAY_LEN(events), -1);
		if (events[1].revents != 0)
			accept_one(&l);
		take_signals(&l);
	}
	if (l.own_file.inode != 0)
		close_own_socket(&l);
	return true;
}
