#include "capture/trace/stop.h"

#include <linux/capability.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/sys/clock.h"
#include "capture/trace/interrupted.h"

#define POLL_MAX (200 * UINT64_C(1000))
#define EXIT_CHECK_PERIOD (2 * MILLISECOND)
#define ROUND_TIME (2 * EXIT_CHECK_PERIOD)

static void detach(struct tracee *t)
{
	if (t->state != TRACEE_STOPPED)
		return;
	ptrace(PTRACE_DETACH, t->tid, NULL, pointer_of((uint64_t)tracee_signal(t)));
	t->state = TRACEE_GONE;
}

void stop_release(struct stop *s)
{
	VEC_EACH(t, &s->threads)
		if (!s->borrowed)
			detach(t);
	VEC_RELEASE(&s->threads);
}

static bool has_ended(pid_t tid)
{
	SCOPED(buf) stat = { 0 };
	struct err e;
	if (!io_read_file(AT_FDCWD, path_format("/proc/%d/task/%d/stat", tid, tid).text, 4 * KIB,
			  &stat, &e))
		return e.code == ENOENT || e.code == ESRCH;
	return span_only(stat_word(buf_span(&stat), STAT_STATE), "ZX");
}

void tracee_wait(struct tracee *t, uint64_t deadline)
{
	uint64_t next_check = deadline_in(EXIT_CHECK_PERIOD);
	t->state = TRACEE_RUNNING;
	for (uint64_t pause = 10000;; pause = MIN(2 * pause, POLL_MAX)) {
		siginfo_t info = { 0 };
		const int failed = waitid(P_PID, (id_t)t->tid, &info,
					  WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL);
		if (!failed && info.si_code == CLD_TRAPPED) {
			*t = (struct tracee){ t->tid, TRACEE_STOPPED, info.si_status };
			return;
		}
		/* The end of a main thread is not reported while others live. */
		const bool is_time_to_check = deadline_passed(MIN(next_check, deadline));
		if (failed || info.si_pid != 0 || (is_time_to_check && has_ended(t->tid))) {
			t->state = TRACEE_GONE;
			return;
		}
		if (deadline_passed(deadline))
			return;
		next_check = is_time_to_check ? deadline_in(EXIT_CHECK_PERIOD) : next_check;
		clock_sleep(pause);
	}
}

static int by_tid(const void *a, const void *b)
{
	return ((const struct tracee *)a)->tid - ((const struct tracee *)b)->tid;
}

static bool interrupt(struct stop *s, pid_t tid, struct err *e)
{
	/* List the thread first: one that we seized but could not list would stay stopped. */
	if (!VEC_PUSH(&s->threads, e, (struct tracee){ .tid = tid }))
		return false;
	if (tid == s->borrowed) {
		VEC_LAST(&s->threads)->state = TRACEE_STOPPED;
		return true;
	}
	const bool refused =
		!s->borrowed && ptrace(PTRACE_SEIZE, tid, NULL, NULL) != 0 && errno == EPERM;
	if (ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0)
		return true;
	VEC_LAST(&s->threads)->state = TRACEE_GONE;
	return !refused || has_ended(tid) ||
	       err_set(e, EPERM, "the kernel does not let us trace it");
}

/* A thread that job control had stopped was woken by that, and not by us. */
static void await_stop(struct tracee *t, uint64_t deadline, struct mappings *map)
{
	tracee_wait(t, deadline);
	if (t->state == TRACEE_STOPPED &&
	    (t->status == (PTRACE_EVENT_STOP << 8 | SIGTRAP) || tracee_signal(t) != 0))
		interrupted_call_repair(t->tid, tracee_signal(t), map);
}

/* No thread's repair waits for another thread that is stuck, since our time may run out first. */
static void await_stops(struct stop *s, uint64_t deadline)
{
	SCOPED(mappings) map = { 0 };

	for (bool is_waiting = true; is_waiting;) {
		const uint64_t round_end = MIN(deadline, deadline_in(ROUND_TIME));
		is_waiting = false;
		VEC_EACH(t, &s->threads) {
			if (t->state == TRACEE_RUNNING)
				await_stop(t, round_end, &map);
			if (s->only)
				detach(t);
			is_waiting |= t->state == TRACEE_RUNNING && round_end < deadline;
		}
	}
}

bool stop_all(struct stop *s, const struct process *p, uint64_t deadline, struct err *e)
{
	/* Only a running thread can start another, so we are done when a listing adds nothing. */
	for (size_t known = SIZE_MAX; known != s->threads.len;) {
		SCOPED(ids) tids = { 0 };
		known = s->threads.len;
		bool fine = s->only || ids_list(p->dir, "task", THREADS_MAX, &tids, e);
		VEC_EACH(tid, s->only ? s->only : &tids)
			if (fine && (known == 0 ||
				     !bsearch(&(struct tracee){ .tid = *tid }, s->threads.items,
					      known, sizeof *s->threads.items, by_tid)))
				fine = interrupt(s, *tid, e);
		await_stops(s, deadline);
		if (!fine)
			return false;
		VEC_SORT(&s->threads, by_tid);
	}
	return true;
}

/* Names the process's tracer in `e`. Returns REFUSAL_FORBIDDEN if it has none. */
static enum refusal name_tracer(const struct process *p, struct err *e)
{
	SCOPED(ids) tids = { 0 };
	ignore_result(ids_list(p->dir, "task", THREADS_MAX, &tids, ERR_IGNORED));
	VEC_EACH(tid, &tids) {
		SCOPED(buf) text = { 0 };
		ignore_result(io_read_file(p->dir, path_format("task/%d/status", *tid).text,
					   STATUS_MAX, &text, ERR_IGNORED));
		const pid_t tracer = (pid_t)status_first(buf_span(&text), "TracerPid:");
		if (tracer == 0 || tracer == getpid())
			continue;
		buf_truncate(&text, 0);
		ignore_result(io_read_file(AT_FDCWD, path_format("/proc/%d/comm", tracer).text, KIB,
					   &text, ERR_IGNORED));
		const struct span name = span_trim(buf_span(&text));
		err_format(e, EBUSY, "it is being traced by %.*s (pid %d)", SPAN_ARG(name), tracer);
		return span_is(name, TRACER_NAME) ? REFUSAL_OWN_TRACER : REFUSAL_OTHER_TRACER;
	}
	return REFUSAL_FORBIDDEN;
}

static bool explain_prohibition(const struct process *p, struct err *e)
{
	uint64_t scope = 0;
	const bool is_capable = privilege_has(CAP_SYS_PTRACE);

	ignore_result(io_read_number(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", &scope));
	if (scope >= 3)
		return err_set(e, EPERM,
			       "Yama forbids all tracing until the next boot "
			       "(kernel.yama.ptrace_scope is 3)");
	if (!is_capable && geteuid() == 0)
		return err_set(e, EPERM,
			       "we are root, but lack the capability CAP_SYS_PTRACE; in a "
			       "container, add it with --cap-add SYS_PTRACE");
	for (size_t i = 0; i <= ID_SAVED && !is_capable; i++) {
		if (p->uids[i] != getuid())
			return err_set(
				e, EPERM,
				"it runs with uid %u and we with uid %u; run inquest as root",
				p->uids[i], getuid());
		if (p->gids[i] != getgid())
			return err_set(
				e, EPERM,
				"it has our uid, but gid %u and we gid %u; run inquest as root",
				p->gids[i], getgid());
	}
	if (!is_capable && p->privileged)
		return err_set(e, EPERM,
			       "it is not dumpable or has capabilities, so tracing it takes the "
			       "capability CAP_SYS_PTRACE; run inquest as root");
	if (!is_capable && scope > 0)
		return err_set(e, EPERM,
			       "Yama forbids it (kernel.yama.ptrace_scope is %u); run inquest as "
			       "root, or start the program with 'inquest run'",
			       (unsigned)scope);
	return err_set(e, EPERM,
		       "a security module, a seccomp filter or a user namespace forbids ptrace");
}

enum refusal stop_explain_refusal(const struct process *p, struct err *e)
{
	SCOPED_FD int mem = 0;
	const enum refusal refusal = io_open(p->dir, "mem", O_RDONLY, &mem, ERR_IGNORED)
					     ? name_tracer(p, e)
					     : REFUSAL_FORBIDDEN;

	if (refusal == REFUSAL_FORBIDDEN)
		explain_prohibition(p, e);
	return refusal;
}
