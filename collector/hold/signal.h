/* Holding a process that we trace at the signal that will kill it, or as seccomp ends it. */
#pragma once

#include "capture/trace/follow.h"
#include "capture/trace/stop.h"
#include "collector/hold/hold.h"

/* The caller sets the first three members. */
struct signal_hold {
	struct follow *follow;
	struct fatal_signal signal;
	uint64_t stopped_at;
	struct process process;
	struct stop stop;
	struct buf registers;
	bool is_let_go;
};

/* Delivers the signal, if that has not happened yet. */
void signal_hold_release(struct signal_hold *s);

/* Opens `process`, and stops its other threads. */
MUST_USE bool signal_hold_stop(struct signal_hold *s, struct err *e);
/* Call it once `hold->limit` is known. If it fails, the hold is active but has no registers. */
MUST_USE bool signal_hold_begin(struct signal_hold *s, struct hold *hold, struct err *e);
