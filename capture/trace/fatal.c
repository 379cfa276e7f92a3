#include "capture/trace/fatal.h"

#include <linux/seccomp.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/sys/clock.h"
#include "capture/trace/call.h"
#include "capture/trace/thread.h"

/* The kernel's own values: a seccomp mode, a flag in the stat file, and SYS_SECCOMP. */
enum { MODE_KILLED = SECCOMP_MODE_FILTER + 1, TASK_SIGNALLED = 0x400, CODE_SECCOMP = 1 };

static bool dumps_core(int number)
{
	static const int dumping[] = { SIGQUIT, SIGILL,	 SIGTRAP, SIGABRT, SIGBUS,
				       SIGFPE,	SIGSEGV, SIGXCPU, SIGXFSZ, SIGSYS };

	ARRAY_EACH(each, dumping)
		if (*each == number)
			return true;
	return false;
}

static bool is_about_to_crash(pid_t tid, int number, struct fatal_signal *out)
{
	SCOPED(buf) text = { 0 };

	if (!dumps_core(number) || ptrace(PTRACE_GETSIGINFO, tid, NULL, &out->info) != 0 ||
	    !thread_read(tid, "status", &text))
		return false;
	const struct span status = buf_span(&text);
	/* The init of a PID namespace ignores signals that it has no handler for, except faults. */
	const bool is_immune_init = status_last(status, "NStgid:") == 1 && out->info.si_code <= 0;
	out->pid = (pid_t)status_first(status, "Tgid:");
	return !is_immune_init && !status_has_signal(status, "SigCgt:", number) &&
	       !status_has_signal(status, "SigIgn:", number);
}

/* A thread that seccomp kills alone takes no signal. */
static bool has_taken_fatal_signal(pid_t tid)
{
	SCOPED(buf) stat = { 0 };

	return !thread_read(tid, "stat", &stat) ||
	       stat_number(buf_span(&stat), STAT_FLAGS) & TASK_SIGNALLED;
}

/* Returns the living thread of the process that seccomp has condemned, or 0. */
static pid_t find_condemned(pid_t pid)
{
	SCOPED(ids) tids = { 0 };

	ignore_result(ids_list(AT_FDCWD, path_format("/proc/%d/task", pid).text, THREADS_MAX, &tids,
			       ERR_IGNORED));
	VEC_EACH(tid, &tids) {
		SCOPED(buf) status = { 0 };
		if (thread_read(*tid, "status", &status) &&
		    status_first(buf_span(&status), "Seccomp:") == MODE_KILLED &&
		    !span_starts(span_field(buf_span(&status), "State:"), "Z"))
			return *tid;
	}
	return 0;
}

/* A filter kills with SIGSYS, and strict mode with SIGKILL. */
static bool is_killed_by_seccomp(pid_t tid, pid_t known, struct fatal_signal *out)
{
	SCOPED(buf) text = { 0 };
	unsigned long end = 0;

	if (ptrace(PTRACE_GETEVENTMSG, tid, NULL, &end) != 0)
		return false;
	const int number = WTERMSIG((int)end);
	if ((number != SIGSYS && number != SIGKILL) || !thread_read(tid, "status", &text))
		return false;
	const struct span status = buf_span(&text);
	out->pid = (pid_t)status_first(status, "Tgid:");
	out->info = (siginfo_t){ .si_signo = number,
				 .si_code = number == SIGSYS ? CODE_SECCOMP : SI_KERNEL };
	out->is_delivered = true;
	if (!has_taken_fatal_signal(tid)) {
		out->spares_others = status_first(status, "Threads:") > 1;
		/* Older kernels leave the mode as it was. */
		const uint64_t mode = status_first(status, "Seccomp:");
		return mode == MODE_KILLED ||
		       mode == (number == SIGSYS ? SECCOMP_MODE_FILTER : SECCOMP_MODE_STRICT);
	}
	out->tid = number == SIGSYS && out->pid != known ? find_condemned(out->pid) : 0;
	return out->tid > 0;
}

bool fatal_signal_of_stop(pid_t tid, int status, pid_t known, struct fatal_signal *out)
{
	struct fatal_signal s = { .tid = tid, .stopped_tid = tid };
	const int event = status >> 16;
	const bool is_fatal =
		event == 0 ? is_about_to_crash(tid, WSTOPSIG(status), &s)
			   : event == PTRACE_EVENT_EXIT && is_killed_by_seccomp(tid, known, &s);

	if (!is_fatal || s.pid == known)
		return false;
	*out = s;
	return true;
}

static bool is_in_exit_group(pid_t tid)
{
	SCOPED(buf) call = { 0 };

	return thread_read(tid, "syscall", &call) &&
	       span_starts(buf_span(&call), phrase_format("%d ", SYS_exit_group).text);
}

bool failing_exit_of_stop(pid_t tid, int status, struct fatal_signal *out)
{
	SCOPED(buf) text = { 0 };
	unsigned long end = 0;

	if (status >> 16 != PTRACE_EVENT_EXIT || ptrace(PTRACE_GETEVENTMSG, tid, NULL, &end) != 0 ||
	    !WIFEXITED((int)end) || WEXITSTATUS((int)end) == 0 ||
	    !thread_read(tid, "status", &text))
		return false;
	*out = (struct fatal_signal){ (pid_t)status_first(buf_span(&text), "Tgid:"), tid,
				      .stopped_tid = tid, .is_delivered = true,
				      .exit_status = WEXITSTATUS((int)end) };
	/* A thread can also exit alone. */
	return status_first(buf_span(&text), "Threads:") == 1 || has_taken_fatal_signal(tid) ||
	       is_in_exit_group(tid);
}

/* The caller kills the other threads first, so one of those may stop before it does. */
void failing_exit_find_caller(struct fatal_signal *s)
{
	SCOPED(ids) tids = { 0 };

	if (!has_taken_fatal_signal(s->tid) ||
	    !ids_list(AT_FDCWD, path_format("/proc/%d/task", s->pid).text, THREADS_MAX, &tids,
		      ERR_IGNORED))
		return;
	for (const uint64_t deadline = deadline_in(SECOND); !deadline_passed(deadline);
	     clock_sleep(MILLISECOND))
		VEC_EACH(tid, &tids)
			if (is_in_exit_group(*tid) && !has_taken_fatal_signal(*tid)) {
				s->tid = *tid;
				return;
			}
}

void fatal_signal_add_call(struct fatal_signal *s)
{
	struct returning_call c;

	if (!s->is_delivered || s->info.si_signo != SIGSYS || !call_read(s->tid, &c))
		return;
	s->info.si_call_addr = pointer_of(c.pc);
	s->info.si_syscall = (int)c.call.number;
	s->info.si_arch = arch_native()->seccomp_arch;
}
