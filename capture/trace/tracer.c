#include "capture/trace/tracer.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "base/sys/clock.h"
#include "capture/trace/extended_registers.h"
#include "capture/trace/registers.h"
#include "capture/trace/userfault.h"

#define STUCK_AFTER (1 * SECOND)
#define GUARD_PERIOD (2 * MILLISECOND)
#define ANSWER_TIME (5 * SECOND)
#define REGISTERS_BYTES_MAX (2 * GIB)

/* The tracer's side. */

/* A thread that execs waits until we collect the others, while our PTRACE_SEIZE waits for it. */
static void reap_dead_threads(int signal)
{
	const int saved = errno;
	siginfo_t info = { .si_signo = signal };
	while (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 &&
	       info.si_pid > 0 && info.si_code != CLD_TRAPPED)
		waitpid(TAKE(info.si_pid), NULL, __WALL | WNOHANG);
	errno = saved;
}

static void set_up(void)
{
	const struct sigaction on_exit = { .sa_handler = reap_dead_threads,
					   .sa_flags = SA_NOCLDSTOP | SA_RESTART };
	sigset_t wanted;
	sigemptyset(&wanted);
	sigaddset(&wanted, SIGALRM);
	sigaddset(&wanted, SIGCHLD);
	signal(SIGALRM, SIG_DFL);
	sigaction(SIGCHLD, &on_exit, NULL);
	sigprocmask(SIG_UNBLOCK, &wanted, NULL);
	prctl(PR_SET_NAME, TRACER_NAME);
	prctl(PR_SET_TIMERSLACK, 1);
	setpriority(PRIO_PROCESS, 0, PRIO_MIN); /* if permitted: the target is waiting for us */
	registers_prepare();
}

/* SIGALRM kills the tracer, and the kernel then resumes every thread. */
static void set_alarm(uint64_t ns)
{
	const struct timespec left = timespec_of(ns == UNLIMITED ? 0 : ns + 1000);
	setitimer(ITIMER_REAL,
		  &(struct itimerval){ .it_value = { left.tv_sec, left.tv_nsec / 1000 } }, NULL);
}

static bool stop_target(const struct tracer_options *o, struct stop *stop,
			struct tracer_report *report, struct err *e)
{
	report->stopped_at = clock_now();
	report->deadline = add_capped(report->stopped_at, o->max_pause_ns);
	set_alarm(o->max_pause_ns);
	return stop_all(stop, o->target, deadline_in(MIN(STUCK_AFTER, o->max_pause_ns / 2)), e);
}

static uint64_t resume_target(struct stop *stop, const struct tracer_report *report)
{
	stop_release(stop);
	const uint64_t held = clock_now() - report->stopped_at;
	set_alarm(UNLIMITED);
	return held;
}

static bool guard_clone(int socket, const struct tracer_options *o, struct err *e)
{
	const uint64_t deadline = deadline_in(o->max_clone_ns);
	while (!deadline_poll(socket, POLLIN, deadline_in(GUARD_PERIOD))) {
		if (deadline_poll(o->clone->pidfd, POLLIN, 0))
			return err_set(e, ESRCH, "something killed the clone");
		if (!clone_is_affordable(o->clone))
			return err_set(e, ENOMEM,
				       "the clone was given up before it could push the process "
				       "out of memory");
		if (faccessat(o->target->dir, "cwd", F_OK, 0) != 0 &&
		    (errno == ENOENT || errno == ESRCH))
			return err_set(e, ESRCH, "the process ended, so its clone was given up");
		if (deadline_passed(deadline))
			return err_set(e, ERR_DEADLINE, "the clone was given up at max-hold");
	}
	return true;
}

static uint64_t dispose_of_clone(const struct tracer_options *o)
{
	enum { TRIES = 20 };
	uint64_t held = 0;
	clone_kill(o->clone);
	for (int i = 0; i < TRIES && o->clone->child_pid > 0 && process_is_unchanged(o->target);
	     i++) {
		struct stop stop = { 0 };
		struct tracer_report report;
		const bool reaped = stop_target(o, &stop, &report, ERR_IGNORED) &&
				    clone_reap(o->clone, &stop, report.deadline, ERR_IGNORED);
		held += resume_target(&stop, &report);
		clock_sleep(reaped ? 0 : 10 * MILLISECOND);
	}
	return held;
}

static void send_to_peer(int socket, struct span message)
{
	/* A dead peer shows at the next read. */
	ignore_result(message_send(socket, message, 0, ERR_IGNORED));
}

static void trace(int socket, void *context)
{
	const struct tracer_options *o = context;
	struct stop stop = { .only = o->only };
	struct tracer_report report = { 0 };
	SCOPED(buf) bytes = { 0 };
	int userfault = 0;
	struct err e;
	set_up();
	bool fine = stop_target(o, &stop, &report, &e);
	if (fine && o->registers == REGISTERS_FIRST)
		registers_read_all(&stop, o->target->pid, &bytes);
	fine = fine && buf_check(&bytes, &e);
	VEC_EACH(t, &stop.threads)
		report.stuck_threads += t->state == TRACEE_RUNNING;
	if (fine && o->clone && clone_make(o->clone, &stop, report.deadline, &report.clone_failure))
		report.clone = o->clone->pid;
	fine = fine && (!o->userfault ||
			userfault_make(o->userfault, &stop, report.deadline, &userfault, &e));
	outcome_send(socket, fine ? NULL : &e, fine ? userfault : 0);
	fd_release(&userfault);
	if (fine) {
		send_to_peer(socket, SPAN(&report, sizeof report));
		if (o->registers == REGISTERS_LATER)
			registers_read_all(&stop, o->target->pid, &bytes);
		send_to_peer(socket, bytes.failed ? (struct span){ 0 } : buf_span(&bytes));
		ignore_result(message_receive(socket, 0, UNLIMITED, &bytes, NULL, &e));
	}
	uint64_t held = resume_target(&stop, &report);
	send_to_peer(socket, SPAN(&held, sizeof held));
	if (!o->clone || report.clone == 0)
		return;
	fine = guard_clone(socket, o, &e);
	held = dispose_of_clone(o);
	send_to_peer(socket, SPAN(&held, sizeof held));
	outcome_send(socket, fine ? NULL : &e, 0);
}

/* The parent's side. */

static bool receive(const struct tracer *t, uint64_t deadline, void *into, size_t len,
		    struct err *e)
{
	SCOPED(buf) message = { 0 };
	if (!message_receive(t->child.socket, len, deadline, &message, NULL, e))
		return false;
	memcpy(into, buf_text(&message), message.len);
	return true;
}

bool tracer_await_registers(struct tracer *t, struct err *e)
{
	return message_receive(t->child.socket, REGISTERS_BYTES_MAX,
			       add_capped(t->report.deadline, ANSWER_TIME), &t->registers, NULL,
			       e) ||
	       (deadline_passed(t->report.deadline) && err_set(e, ERR_DEADLINE, "time ran out"));
}

bool tracer_start(struct tracer *t, struct tracer_options options, struct err *e)
{
	const struct child_task task = { trace, &options, &options.target->dir, 1 };
	const uint64_t started = clock_now();
	const uint64_t deadline = add_capped(deadline_in(options.max_pause_ns), ANSWER_TIME);
	if (!child_start(&t->child, &task, e))
		return false;
	if (outcome_receive(t->child.socket, deadline, &t->userfault, e) &&
	    receive(t, deadline, &t->report, sizeof t->report, e) &&
	    (options.registers == REGISTERS_LATER || tracer_await_registers(t, e)))
		return true;
	tracer_release(t);
	if ((e->code == EPIPE || e->code == ERR_NO_ANSWER) &&
	    clock_now() - started >= options.max_pause_ns) {
		t->held_ns = options.max_pause_ns;
		return err_set(e, ERR_DEADLINE, "time ran out before its threads had stopped");
	}
	return false;
}

bool tracer_holds(const struct tracer *t)
{
	return !t->has_resumed && !deadline_poll(t->child.socket, POLLIN, 0) &&
	       !deadline_passed(t->report.deadline);
}

void tracer_resume(struct tracer *t)
{
	if (t->has_resumed || t->report.stopped_at == 0)
		return;
	t->has_resumed = true;
	send_to_peer(t->child.socket, (struct span){ 0 });
	if (!receive(t, deadline_in(ANSWER_TIME), &t->held_ns, sizeof t->held_ns, ERR_IGNORED))
		t->held_ns = MIN(clock_now(), t->report.deadline) - t->report.stopped_at;
}

bool tracer_keeps_clone(const struct tracer *t)
{
	return t->report.clone > 0 && !deadline_poll(t->child.socket, POLLIN, 0);
}

bool tracer_finish(struct tracer *t, struct err *e)
{
	uint64_t held_again = 0;
	tracer_resume(t);
	if (TAKE(t->report.clone) == 0)
		return true;
	const uint64_t deadline = deadline_in(2 * MINUTE);
	shutdown(t->child.socket, SHUT_WR);
	if (!receive(t, deadline, &held_again, sizeof held_again, e))
		return false;
	t->held_ns += held_again;
	return outcome_receive(t->child.socket, deadline, NULL, e);
}

void tracer_release(struct tracer *t)
{
	ignore_result(tracer_finish(t, ERR_IGNORED));
	/* The tracer cleans up when its socket closes, so give it time before killing it. */
	if (t->child.pid > 0 && shutdown(t->child.socket, SHUT_RDWR) == 0)
		child_await(&t->child, deadline_in(ANSWER_TIME));
	child_release(&t->child);
	fd_release(&t->userfault);
	buf_release(&t->registers);
	t->report = (struct tracer_report){ 0 };
}
