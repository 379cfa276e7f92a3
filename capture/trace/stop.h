/*
 * Stopping the threads of a process by ptrace, from the thread that calls. No stop is ever
 * consumed, so if we die the kernel still delivers the signal that a thread had stopped for.
 */
#pragma once

#include <signal.h>

#include "capture/process.h"

enum tracee_state { TRACEE_RUNNING, TRACEE_STOPPED, TRACEE_GONE };

struct tracee {
	pid_t tid;
	enum tracee_state state;
	int status; /* while stopped: the signal, and above it the ptrace event */
};

struct stop {
	VEC(struct tracee) threads;
	/*
	 * If set, all the threads are our tracees already and remain so, and this one is stopped.
	 */
	pid_t borrowed;
	const struct ids *only; /* if set, just these are stopped, and each is resumed at once */
};

/* Resumes the threads. A thread that never stopped stays attached until we exit. */
void stop_release(struct stop *s);

/*
 * Stops every thread, new ones too. Those that have not stopped by the deadline are left as
 * TRACEE_RUNNING. A system call that the stop cuts short goes on afterwards, as far as
 * interrupted.h can arrange it. A refusal is EPERM.
 */
MUST_USE bool stop_all(struct stop *s, const struct process *p, uint64_t deadline, struct err *e);

/* Waits until the thread is stopped or gone, or for the deadline. */
void tracee_wait(struct tracee *t, uint64_t deadline);

static inline int tracee_event(const struct tracee *t)
{
	return t->status >> 8;
}

/* The signal that the thread was about to be given, or 0. */
static inline int tracee_signal(const struct tracee *t)
{
	return t->status < NSIG ? t->status : 0;
}

/* The name that our own tracer processes take. */
#define TRACER_NAME "inquest-tracer"

enum refusal {
	REFUSAL_FORBIDDEN,
	REFUSAL_OTHER_TRACER, /* a debugger, say, has the process */
	REFUSAL_OWN_TRACER,   /* another snapshot has it, and will soon let go */
};

/* Finds out why the kernel refused to let us trace the process, and says so in `e`. */
enum refusal stop_explain_refusal(const struct process *p, struct err *e);
