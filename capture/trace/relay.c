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

/* The stand-in's word of one signal can come after the next of that kind has arrived. */
static void add_receipt(struct receipt *r, pid_t sender)
{
	enum { UNMATCHED_MAX = 2 };

	*r = (struct receipt){ r->sender == sender ? MIN(r->count + 1, UNMATCHED_MAX) : 1, sender };
}

static bool take_receipt(struct receipt *r, pid_t sender)
{
	const bool exists = r->count > 0 && r->sender == sender;

	r->count = exists ? r->count - 1 : 0;
	return exists;
}

static struct receipt *receipt_of_command(struct relay *r, pid_t command, struct sent_signal s)
{
	return &(s.sender == command ? r->by_command_from_itself : r->by_command)[s.number];
}

void relay_note_own(struct relay *r, struct sent_signal s)
{
	add_receipt(&r->by_tracer[s.number], s.sender);
}

void relay_note_delivery(struct relay *r, pid_t command, pid_t tid)
{
	const sigset_t relayed = relay_signals();
	siginfo_t info;

	if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &info) == 0 && info.si_code == SI_USER &&
	    sigismember(&relayed, info.si_signo) && thread_is_of(tid, command))
		add_receipt(receipt_of_command(r, command,
					       (struct sent_signal){ info.si_signo, info.si_pid }),
			    info.si_pid);
}

/* The kernel takes a signal off the pending set and stops the thread in one step. */
void relay_accept(struct relay *r, pid_t command, struct sent_signal s)
{
	SCOPED(buf) status = { 0 };

	r->owed = s;
	if (thread_read(command, "status", &status) &&
	    status_has_signal(buf_span(&status), "ShdPnd:", s.number))
		add_receipt(receipt_of_command(r, command, s), s.sender);
}

void relay_send(struct relay *r, pid_t command)
{
	const struct sent_signal s = TAKE(r->owed);
	const bool has_ours = take_receipt(&r->by_tracer[s.number], s.sender);
	const bool has_theirs = take_receipt(receipt_of_command(r, command, s), s.sender);

	/* The tracer's copy alone proves nothing, since pkill sends one too. */
	if (s.number != 0 && !(has_ours && has_theirs))
		kill(command, s.number);
}
