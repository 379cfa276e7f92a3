#include "capture/trace/job.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/sys/child.h"
#include "base/sys/clock.h"
#include "base/sys/io.h"
#include "base/sys/secret.h"

/* Each child's `pid` is 0 once it has been reaped. */
struct job {
	const struct job_task *task;
	struct child command, tracer;
	/* What we have changed, and the command must inherit. */
	sigset_t signal_mask;
	struct sigaction on_child;
	uint64_t deadline;
	bool is_overdue; /* the tracer has been told to end */
};

/* Only a command that has not yet made its exec can be left to kill. */
static void job_release(struct job *j)
{
	child_release(&j->command);
	child_release(&j->tracer);
}

/* Unlike child_start, it keeps our session, our process group and our descriptors. */
static bool start_child(struct job *j, struct child *c, int (*run)(struct job *, int socket),
			struct err *e)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0)
		return err_errno(e, "cannot make a socket pair");
	SCOPED_FD int ours = pair[0];
	SCOPED_FD int theirs = pair[1];
	const pid_t pid = fork();
	if (pid < 0)
		return err_errno(e, "cannot start a process");
	if (pid == 0) {
		fd_release(&ours);
		_exit(run(j, theirs));
	}
	*c = (struct child){ pid, TAKE(ours) };
	return true;
}

static int become_command(struct job *j, int socket)
{
	char go = 0;

	j->task->prepare(j->task->context);
	if (j->task->tee)
		tee_redirect(j->task->tee);
	/* Yama lets a process trace only its descendants, unless the tracee names another. */
	prctl(PR_SET_PTRACER, getppid());
	/* The child inherits "not dumpable", which forbids tracing. It holds no secret yet. */
	if (prctl(PR_SET_DUMPABLE, 1) != 0 || write(socket, &go, 1) != 1 ||
	    read(socket, &go, 1) != 1)
		return EXIT_CANNOT_RUN;
	sigaction(SIGCHLD, &j->on_child, NULL);
	sigprocmask(SIG_SETMASK, &j->signal_mask, NULL);
	execvp(j->task->argv[0], j->task->argv);
	const int cause = errno;
	ignore_result(io_write(socket, SPAN(&cause, sizeof cause), ERR_IGNORED));
	return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE;
}

static int become_tracer(struct job *j, int socket)
{
	SCOPED(follow) f = { j->command.pid, getppid(), socket };
	struct err e;

	fd_release(&j->command.socket);
	secret_lock_all();
	prctl(PR_SET_NAME, "inquest-run");
	const bool is_attached = follow_attach(&f, &e);
	outcome_send(socket, is_attached ? NULL : &e, 0);
	return is_attached && j->task->trace(&f, j->task->context) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static bool start(struct job *j, struct err *e)
{
	const sigset_t awaited = relay_signals();
	char ready = 0;

	sigprocmask(SIG_BLOCK, &awaited, &j->signal_mask);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &j->on_child);
	if (j->task->tee)
		tee_start(j->task->tee);
	if (!start_child(j, &j->command, become_command, e))
		return false;
	io_ignore_write_signals();
	if (read(j->command.socket, &ready, 1) != 1)
		return err_set(e, EPIPE, "the process for %s ended early", j->task->argv[0]);
	if (!start_child(j, &j->tracer, become_tracer, e) ||
	    !outcome_receive(j->tracer.socket, UNLIMITED, NULL, e))
		return err_about(e, "cannot trace %s", j->task->argv[0]);
	return io_write(j->command.socket, SPAN(&ready, 1), e);
}

static void take_signal(int number)
{
	sigset_t set, before;

	sigemptyset(&set);
	sigaddset(&set, number);
	sigprocmask(SIG_UNBLOCK, &set, &before);
	sigprocmask(SIG_SETMASK, &before, NULL);
}

/* If the command goes on after our check, the tracer's SIGCONT discards the pending signal. */
static void stop_as_command(const struct job *j, int number)
{
	siginfo_t change = { 0 };

	if (number == SIGSTOP || raise(number) != 0)
		return; /* the tracer sends us SIGSTOP */
	if (waitid(P_PID, (id_t)j->command.pid, &change,
		   WCONTINUED | WEXITED | WNOHANG | WNOWAIT) == 0 &&
	    change.si_pid == 0)
		take_signal(number);
}

/* A terminal signals the whole job, except that it tells only the session's leader of a hang-up. */
static bool is_for_command(const struct job *j, const siginfo_t *info)
{
	if (info->si_code > 0)
		return (info->si_signo == SIGHUP || info->si_signo == SIGCONT) &&
		       getsid(0) == getpid();
	return info->si_signo != SIGCHLD && info->si_pid != getpid() &&
	       (j->tracer.pid == 0 || info->si_pid != j->tracer.pid);
}

static void pass_on_next_signal(const struct job *j)
{
	const sigset_t awaited = relay_signals();
	siginfo_t info;

	const struct timespec left =
		timespec_of(MIN(subtract_capped(j->deadline, clock_now()), DAY));
	if (sigtimedwait(&awaited, &info, &left) < 0 || !is_for_command(j, &info))
		return;
	const struct sent_signal sent = { info.si_signo, info.si_pid };
	/* The tracer's own copy cuts short a capture that is under way. */
	if (j->tracer.pid > 0 &&
	    (sent.number == SIGTERM || sent.number == SIGINT || sent.number == SIGHUP))
		kill(j->tracer.pid, sent.number);
	if (j->command.pid > 0 &&
	    send(j->tracer.socket, &sent, sizeof sent, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
		kill(j->command.pid, sent.number);
}

/* A process can have only one tracer, so ours must be gone before the task can stop the command. */
static void check_deadline(struct job *j, struct job_outcome *out)
{
	if (deadline_passed(j->deadline)) {
		j->deadline = UNLIMITED;
		j->is_overdue = true;
		shutdown(j->tracer.socket, SHUT_WR);
	}
	if (j->is_overdue && j->tracer.pid == 0 && j->command.pid > 0 && !out->has_expired) {
		out->has_expired = true;
		j->task->expire(j->command.pid, j->task->context);
		raise(SIGCHLD); /* the task may have taken the command's */
	}
}

/* As the init of a container, we reap orphans too. */
static void stand_in(struct job *j, struct job_outcome *out)
{
	while (j->command.pid > 0 || j->tracer.pid > 0) {
		int status = 0;
		const pid_t pid = waitpid(-1, &status, WNOHANG | WUNTRACED);
		if (pid <= 0) {
			check_deadline(j, out);
			pass_on_next_signal(j);
		} else if (WIFSTOPPED(status)) {
			if (pid == j->command.pid && j->tracer.pid > 0)
				stop_as_command(j, WSTOPSIG(status));
		} else if (pid == j->command.pid) {
			j->command.pid = 0;
			out->status = status;
		} else if (pid == j->tracer.pid) {
			j->tracer.pid = 0;
			out->is_approved = status == 0;
			out->tracer_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
		}
	}
}

bool job_run(const struct job_task *task, struct job_outcome *out, struct err *e)
{
	SCOPED(job) j = { task };
	int cause = 0;

	*out = (struct job_outcome){ .status = W_EXITCODE(EXIT_CANNOT_RUN, 0) };
	if (!start(&j, e))
		return false;
	j.deadline = task->timeout_ns > 0 ? deadline_in(task->timeout_ns) : UNLIMITED;
	stand_in(&j, out);
	if (task->tee)
		tee_flush(task->tee);
	if (recv(j.command.socket, &cause, sizeof cause, MSG_DONTWAIT) != sizeof cause)
		return true;
	errno = cause;
	return err_errno(e, "cannot run %s", task->argv[0]);
}

void job_pass_on_interrupt(int status)
{
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT &&
	    signal(SIGINT, SIG_DFL) != SIG_ERR && raise(SIGINT) == 0)
		take_signal(SIGINT);
}
