#include "capture/trace/follow.h"

#include <poll.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/sys/clock.h"
#include "capture/trace/interrupted.h"
#include "capture/trace/thread.h"

enum {
	OPTIONS = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
		  PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT
};

void follow_release(struct follow *f)
{
	fd_release(&f->signals);
}

bool follow_attach(struct follow *f, struct err *e)
{
	const sigset_t awaited = relay_signals();

	f->signals = signalfd(-1, &awaited, SFD_NONBLOCK | SFD_CLOEXEC);
	if (f->signals < 0)
		return err_errno(e, "cannot wait for signals");
	return ptrace(PTRACE_SEIZE, f->command, NULL, pointer_of(OPTIONS)) == 0 ||
	       err_errno(e, "the kernel refuses (are we traced ourselves, or is "
			    "kernel.yama.ptrace_scope above 1?)");
}

/*
 * The stand-in cannot wake itself. Nor can it take SIGSTOP without a race against our SIGCONT, as
 * it takes the stop signals that it can block.
 */
static void note_job_state(struct follow *f, pid_t tid, int stop_signal)
{
	if (f->is_stopped == (stop_signal != 0) || !thread_is_of(tid, f->command))
		return;
	f->is_stopped = stop_signal != 0;
	if (stop_signal == 0 || stop_signal == SIGSTOP)
		kill(f->stand_in, f->is_stopped ? SIGSTOP : SIGCONT);
}

/* Resumes a thread that has stopped for anything but a fatal signal. */
static void resume(struct follow *f, pid_t tid, int status)
{
	const int event = status >> 16;
	const int signal = event == 0 ? WSTOPSIG(status) : 0;
	const bool is_job_stop = event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP;
	SCOPED(mappings) map = { 0 };

	if (event == PTRACE_EVENT_STOP)
		note_job_state(f, tid, is_job_stop ? WSTOPSIG(status) : 0);
	if (signal != 0)
		relay_note_delivery(&f->relay, f->command, tid);
	if (signal != 0 || (event == PTRACE_EVENT_STOP && !is_job_stop))
		interrupted_call_repair(tid, signal, &map);
	/* After PTRACE_LISTEN, the thread stays stopped until SIGCONT. */
	ptrace(is_job_stop ? PTRACE_LISTEN : PTRACE_CONT, tid, NULL, pointer_of((uint64_t)signal));
}

static void read_own_signals(struct follow *f)
{
	struct signalfd_siginfo info;

	while (read(f->signals, &info, sizeof info) == sizeof info)
		if (info.ssi_code == SI_USER && (pid_t)info.ssi_pid != f->stand_in)
			relay_note_own(&f->relay, (struct sent_signal){ (int)info.ssi_signo,
									(pid_t)info.ssi_pid });
}

static void await_event(struct follow *f)
{
	struct pollfd sources[] = { { f->socket, POLLIN }, { f->signals, POLLIN } };
	struct sent_signal sent;

	poll(sources, ARRAY_LEN(sources), -1);
	read_own_signals(f);
	if (sources[0].revents == 0)
		return;
	if (read(f->socket, &sent, sizeof sent) == sizeof sent)
		relay_accept(&f->relay, f->command, sent);
	else
		f->has_ended = true;
}

static void note_end(struct follow *f, pid_t pid)
{
	if (pid == f->dying_pid)
		f->dying_pid = 0;
	if (pid == f->excused_pid)
		f->excused_pid = 0;
	if (pid == f->command) {
		f->has_ended = true;
		kill(f->stand_in, SIGCONT); /* the command may have been killed while stopped */
	}
}

/*
 * As waitpid for any child, without blocking. But a stop is left unreaped: reaping it would clear
 * the thread's signal, which would be lost if we were killed before we resume the thread.
 */
static pid_t next_event(int *status)
{
	siginfo_t info = { 0 };

	if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
		return -1;
	if (info.si_pid != 0 && info.si_code != CLD_TRAPPED)
		return waitpid(info.si_pid, status, __WALL | WNOHANG);
	*status = W_STOPCODE(info.si_status);
	return info.si_pid;
}

static bool is_wanted_exit(struct follow *f, pid_t tid, int status, struct fatal_signal *out)
{
	if (!f->wants_exit || !failing_exit_of_stop(tid, status, out) || out->pid == f->dying_pid ||
	    out->pid == f->excused_pid)
		return false;
	if (!f->wants_exit(f->context, out)) {
		f->excused_pid = out->pid;
		return false;
	}
	failing_exit_find_caller(out);
	return true;
}

bool follow_until_fatal(struct follow *f, struct fatal_signal *out)
{
	while (!f->has_ended) {
		int status = 0;
		const pid_t tid = next_event(&status);
		if (tid < 0)
			break;
		/*
		 * Before the command goes on, since a later SIGCONT would discard our copy of a
		 * SIGTSTP. Never before we sleep, since that could take the SIGCHLD of a stop that
		 * we have yet to see.
		 */
		if (tid > 0)
			read_own_signals(f);
		if (tid == 0) {
			relay_send(&f->relay, f->command);
			await_event(f);
		} else if (!WIFSTOPPED(status)) {
			note_end(f, tid);
		} else if (fatal_signal_of_stop(tid, status, f->dying_pid, out) ||
			   is_wanted_exit(f, tid, status, out)) {
			f->dying_pid = out->spares_others ? f->dying_pid : out->pid;
			return true;
		} else {
			resume(f, tid, status);
		}
	}
	return false;
}

/* Reaps the thread if it has ended, or resumes it if it has stopped for `event`. */
static void attend(struct follow *f, pid_t tid, int event)
{
	siginfo_t info = { 0 };
	int status = 0;

	if (waitid(P_PID, (id_t)tid, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) != 0 ||
	    info.si_pid == 0 || (info.si_code == CLD_TRAPPED && info.si_status >> 8 != event) ||
	    waitpid(tid, &status, __WALL | WNOHANG) <= 0)
		return;
	if (WIFSTOPPED(status))
		resume(f, tid, status);
	else
		note_end(f, tid);
}

/* A limit of 1 stops a core that goes to a pipe, as well as one that goes to a file. */
static void forbid_core(pid_t tid)
{
	struct rlimit limit = { 0 };

	if (prlimit(tid, RLIMIT_CORE, NULL, &limit) == 0) {
		limit.rlim_cur = MIN(limit.rlim_max, 1);
		prlimit(tid, RLIMIT_CORE, &limit, NULL);
	}
}

void follow_deliver(struct follow *f, const struct fatal_signal *s)
{
	SCOPED(ids) tids = { 0 };

	if (!s->is_delivered)
		forbid_core(s->tid);
	ignore_result(ids_list(AT_FDCWD, path_format("/proc/%d/task", s->pid).text, THREADS_MAX,
			       &tids, ERR_IGNORED));
	ptrace(PTRACE_CONT, s->stopped_tid, NULL,
	       pointer_of(s->is_delivered ? 0 : (uint64_t)s->info.si_signo));
	if (s->spares_others)
		VEC_EACH(tid, &tids)
			attend(f, *tid, PTRACE_EVENT_STOP);

	/* The parent is notified only after we reap every thread, and the main thread ends last. */
	for (const uint64_t deadline = deadline_in(SECOND);
	     f->dying_pid == s->pid && !deadline_passed(deadline); clock_sleep(MILLISECOND / 4))
		VEC_EACH(tid, &tids)
			attend(f, *tid, PTRACE_EVENT_EXIT);
}
