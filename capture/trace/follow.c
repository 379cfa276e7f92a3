#include "capture/trace/follow.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/sys/clock.h"
#include "capture/process.h"

enum {
	OPTIONS =
		PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC
};

static sigset_t awaited_signals(void)
{
	static const int numbers[] = { SIGCHLD, SIGHUP,	 SIGINT,  SIGQUIT,
				       SIGTERM, SIGUSR1, SIGUSR2, SIGALRM };
	sigset_t set;
	sigemptyset(&set);
	ARRAY_EACH(number, numbers)
		sigaddset(&set, *number);
	return set;
}

static _Noreturn void become_command(int socket, char *const *argv)
{
	char go = 0;
	/* The child inherits "not dumpable", which forbids tracing. It holds no secret yet. */
	if (prctl(PR_SET_DUMPABLE, 1) == 0 && write(socket, &go, 1) == 1 &&
	    read(socket, &go, 1) == 1) {
		execvp(argv[0], argv);
		const int cause = errno;
		ignore_result(io_write(socket, SPAN(&cause, sizeof cause), ERR_IGNORED));
	}
	_exit(EXIT_CANNOT_RUN);
}

/* Resumes a thread that has stopped for anything but a fatal signal. */
static void resume(pid_t tid, int status)
{
	const int event = status >> 16;
	if (event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP)
		ptrace(PTRACE_LISTEN, tid, NULL,
		       NULL); /* job control: it stays stopped until SIGCONT */
	else
		ptrace(PTRACE_CONT, tid, NULL,
		       pointer_of(event == 0 ? (uint64_t)WSTOPSIG(status) : 0));
}

/* Waits until the exec has worked, which closes the socket, or has failed. */
static bool await_exec(struct follow *f, int socket, const char *name, struct err *e)
{
	int cause = 0, status = 0;
	while (!deadline_poll(socket, POLLIN, deadline_in(MILLISECOND)))
		if (waitpid(f->command, &status, WNOHANG | __WALL) > 0 && WIFSTOPPED(status))
			resume(f->command, status);
	if (read(socket, &cause, sizeof cause) != sizeof cause)
		return true;
	f->status = W_EXITCODE(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE, 0);
	errno = cause;
	return err_errno(e, "cannot run %s", name);
}

bool follow_start(struct follow *f, char *const *argv, void (*prepare)(const void *),
		  const void *context, struct err *e)
{
	int pair[2];
	char ready = 0;
	*f = (struct follow){ .status = W_EXITCODE(EXIT_CANNOT_RUN, 0) };
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0)
		return err_errno(e, "cannot make a socket pair");
	SCOPED_FD int ours = pair[0];
	SCOPED_FD int theirs = pair[1];
	const sigset_t awaited = awaited_signals();
	sigset_t before;
	sigprocmask(SIG_BLOCK, &awaited, &before);
	f->command = fork();
	if (f->command == 0) {
		fd_release(&ours);
		prepare(context);
		sigprocmask(SIG_SETMASK, &before, NULL);
		become_command(theirs, argv);
	}
	fd_release(&theirs);
	if (f->command < 0)
		return err_errno(e, "cannot start a process");
	if (read(ours, &ready, 1) != 1 ||
	    ptrace(PTRACE_SEIZE, f->command, NULL, pointer_of(OPTIONS)) != 0)
		return err_errno(e,
				 "cannot trace %s (are we traced ourselves, or is "
				 "kernel.yama.ptrace_scope above 1?)",
				 argv[0]);
	return io_write(ours, SPAN(&ready, 1), e) && await_exec(f, ours, argv[0], e);
}

static bool has_signal(struct span status, const char *key, int number)
{
	uint64_t set = 0;
	return span_to_u64(span_field(status, key), 16, &set) && set >> (number - 1) & 1;
}

/* Returns the thread's PID if the signal will kill its process with a core; else 0. */
static pid_t crashing_process(pid_t tid, int number, siginfo_t *info)
{
	static const int dumping[] = { SIGQUIT, SIGILL,	 SIGTRAP, SIGABRT, SIGBUS,
				       SIGFPE,	SIGSEGV, SIGXCPU, SIGXFSZ, SIGSYS };
	SCOPED(buf) text = { 0 };
	bool dumps = false;
	ARRAY_EACH(each, dumping)
		dumps = dumps || *each == number;
	if (!dumps || ptrace(PTRACE_GETSIGINFO, tid, NULL, info) != 0 ||
	    !io_read_file(AT_FDCWD, path_format("/proc/%d/status", tid).text, STATUS_MAX, &text,
			  ERR_IGNORED))
		return 0;
	const struct span status = buf_span(&text);
	/* The init of a PID namespace ignores signals that it has no handler for, except faults. */
	const bool is_immune_init = status_last(status, "NStgid:") == 1 && info->si_code <= 0;
	if (is_immune_init || has_signal(status, "SigCgt:", number) ||
	    has_signal(status, "SigIgn:", number))
		return 0;
	return (pid_t)status_first(status, "Tgid:");
}

/* A terminal's signals reach the command without our help; others we pass on. */
static void await_event(const struct follow *f)
{
	const sigset_t awaited = awaited_signals();
	siginfo_t info;
	const int number = sigwaitinfo(&awaited, &info);
	if (number > 0 && number != SIGCHLD && info.si_code <= 0)
		kill(f->command, number);
}

static void note_end(struct follow *f, pid_t pid, int status)
{
	if (pid == f->dying_pid)
		f->dying_pid = 0;
	if (pid == f->command) {
		f->has_ended = true;
		f->status = status;
	}
}

bool follow_until_fatal(struct follow *f, struct fatal_signal *out)
{
	while (!f->has_ended) {
		int status = 0;
		const pid_t tid = waitpid(-1, &status, __WALL | WNOHANG);
		if (tid < 0)
			break;
		if (tid == 0) {
			await_event(f);
		} else if (!WIFSTOPPED(status)) {
			note_end(f, tid, status);
		} else {
			const pid_t crashing =
				status >> 16 == 0
					? crashing_process(tid, WSTOPSIG(status), &out->info)
					: 0;
			if (crashing > 0 && crashing != f->dying_pid) {
				f->dying_pid = crashing;
				out->tid = tid;
				return true;
			}
			resume(tid, status);
		}
	}
	return false;
}

void follow_deliver(struct follow *f, const struct fatal_signal *s)
{
	/* A limit of 1 stops a core that goes to a pipe, as well as one that goes to a file. */
	struct rlimit limit = { 0 };
	if (prlimit(s->tid, RLIMIT_CORE, NULL, &limit) == 0) {
		limit.rlim_cur = MIN(limit.rlim_max, 1);
		prlimit(s->tid, RLIMIT_CORE, &limit, NULL);
	}
	SCOPED(ids) tids = { 0 };
	ignore_result(ids_list(AT_FDCWD, path_format("/proc/%d/task", f->dying_pid).text,
			       THREADS_MAX, &tids, ERR_IGNORED));
	ptrace(PTRACE_CONT, s->tid, NULL, pointer_of((uint64_t)s->info.si_signo));

	/* The parent is notified only after we reap every thread, and the main thread ends last. */
	const uint64_t deadline = deadline_in(SECOND);
	for (const pid_t pid = f->dying_pid;
	     f->dying_pid == pid && pid > 0 && !deadline_passed(deadline);
	     clock_sleep(MILLISECOND / 4))
		VEC_EACH(tid, &tids) {
			siginfo_t info = { 0 };
			int status = 0;
			if (waitid(P_PID, (id_t)*tid, &info,
				   WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 &&
			    info.si_pid > 0 && info.si_code != CLD_TRAPPED &&
			    waitpid(*tid, &status, __WALL) > 0)
				note_end(f, *tid, status);
		}
}
