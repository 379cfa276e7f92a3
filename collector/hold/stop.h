/* Holding a live process by stopping all its threads. */
#pragma once

#include "capture/trace/tracer.h"
#include "collector/hold/hold.h"

struct stop_hold {
	struct tracer tracer;
	const struct process *process;
};

void stop_hold_release(struct stop_hold *s);

/*
 * Stops the target within `options.max_pause_ns`, waiting for another snapshot of it if need be.
 * A process that someone else traces is EBUSY. After a failure, `hold->held_ns` says for how long
 * some of its threads were stopped all the same.
 */
MUST_USE bool stop_hold_begin(struct stop_hold *s, struct tracer_options options, struct hold *hold,
			      struct err *e);
/* With REGISTERS_LATER: waits for the registers. It also fails if the hold has lapsed. */
MUST_USE bool stop_hold_await_registers(struct stop_hold *s, const struct hold *hold,
					struct err *e);
