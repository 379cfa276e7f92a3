#include "capture/trace/relay.h"

#include <sys/ptrace.h>

#include "capture/trace/thread.h"

sigset_t relay_signals(void)
{
	static const int numbers[] = { SIGCHLD, SIGHUP,	 SIGINT,  SIGQUIT, SIGTERM,
				       SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP, SIGTTIN,
				       SIGTTOU, SIGCONT, SIGWINCH };
	sigset_t set;

	sigemptyset(&set);
	ARRAY_EACH(number, numbers)
		sigaddset(&set, *number);
	return set;
}

static bool is_from(struct receipt r, pid_t sender)
{
	return r.exists && r.sender == sender;
}

void relay_note_own(struct relay *r, struct sent_signal s)
{
	r->by_tracer[s.number] = (struct receipt){ true, s.sender };
}

void relay_note_delivery(struct relay *r, pid_t command, pid_t tid)
{
	const sigset_t relayed = relay_signals();
	siginfo_t info;

	if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &info) == 0 && info.si_code == SI_USER &&
	    sigismember(&relayed, info.si_signo) && thread_is_of(tid, command))
		r->by_command[info.si_signo] = (struct receipt){ true, info.si_pid };
}

/* The kernel takes a signal off the pending set and stops the thread in one step. */
void relay_accept(struct relay *r, pid_t command, struct sent_signal s)
{
	SCOPED(buf) status = { 0 };

	r->owed = s;
	if (thread_read(command, "status", &status) &&
	    status_has_signal(buf_span(&status), "ShdPnd:", s.number))
		r->by_command[s.number] = (struct receipt){ true, s.sender };
}

void relay_send(struct relay *r, pid_t command)
{
	const struct sent_signal s = TAKE(r->owed);
	const struct receipt ours = TAKE(r->by_tracer[s.number]);
	const struct receipt theirs = TAKE(r->by_command[s.number]);

	/* The tracer's copy alone proves nothing, since pkill sends one too. */
	if (s.number != 0 && !(is_from(ours, s.sender) && is_from(theirs, s.sender)))
		kill(command, s.number);
}
