/*
 * The process that keeps a live target stopped. It is outside our terminal's job, and the kernel
 * ends it at the deadline, so the target resumes in time whatever becomes of us.
 */
#pragma once

#include "base/sys/child.h"
#include "capture/trace/clone.h"

enum register_timing {
	REGISTERS_FIRST, /* they are there when tracer_start returns */
	REGISTERS_LATER, /* they are read while we work, and tracer_await_registers gets them */
	REGISTERS_NEVER,
};

struct tracer_options {
	const struct process *target;
	uint64_t max_pause_ns;
	struct clone *clone; /* a prepared clone to make, or NULL */
	uint64_t max_clone_ns;
	const struct injection_site *userfault; /* if set, the target is to make a userfaultfd */
	const struct ids *only;			/* as in `struct stop` */
	enum register_timing registers;
};

struct tracer_report {
	uint64_t stopped_at, deadline;
	size_t stuck_threads;
	pid_t clone;
	struct err clone_failure; /* set if a clone was asked for, and `clone` is 0 */
};

struct tracer {
	struct child child;
	struct tracer_report report;
	struct buf registers; /* as from registers_read_all */
	int userfault;
	bool has_resumed;
	uint64_t held_ns;
};

/* Resumes the target, and gives up any clone. */
void tracer_release(struct tracer *t);

/* Stops the target. A refusal is EPERM. If `max_pause_ns` passes first, that is ERR_DEADLINE. */
MUST_USE bool tracer_start(struct tracer *t, struct tracer_options options, struct err *e);
/* With REGISTERS_LATER, this must come next. */
MUST_USE bool tracer_await_registers(struct tracer *t, struct err *e);
/* Whether the target has stayed stopped since tracer_start. */
bool tracer_holds(const struct tracer *t);
/* Lets the target go on, and sets `held_ns`. A clone lives on. */
void tracer_resume(struct tracer *t);
/* After tracer_resume: whether the clone still exists. */
bool tracer_keeps_clone(const struct tracer *t);
/* Gives up the clone. Fails, saying why, if it had been given up already. */
MUST_USE bool tracer_finish(struct tracer *t, struct err *e);
