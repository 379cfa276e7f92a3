/*
 * Having a stopped thread make system calls, so that it comes to no harm if we die at any point.
 *
 * Each step is a signal frame on the thread's stack. The thread is aimed at "syscall; ret" with
 * its stack pointer at the next frame, and with rt_sigreturn as its return address. So whatever
 * becomes of us, it runs down the chain, and the last frame holds its own registers.
 */
#pragma once

#include "capture/cgroup.h"
#include "capture/memory/live.h"
#include "capture/trace/signal_frames.h"
#include "capture/trace/stop.h"

struct injection {
	struct tracee *thread;
	const struct cgroup *cgroup;
	int mem; /* borrowed, and open for writing */
	struct frame_basis basis;
	uint64_t signal_mask;
	uint64_t low;		/* the start of the part of its stack that we use */
	struct buf saved_stack; /* the original bytes of that part */
	uint64_t resume;	/* the last frame, which restores the thread */
	uint64_t scratch;	/* a word for a call to write to */
	uint64_t lowest_frame;
};

MUST_USE bool gadgets_find(struct live_memory *memory, struct gadgets *out, struct err *e);

/* Whether the thread is in a state, and on a stack, that we can use. */
bool injection_suits(const struct tracee *t, const struct mappings *mappings, int mem);
/* Whether the thread's seccomp filters allow the call. */
bool injection_may_call(const struct injection *in, struct call call);

/* The caller has set the members up to `mem`, and the gadgets. Afterwards the thread's signals are
 * blocked. */
MUST_USE bool injection_begin(struct injection *in, struct err *e);
/* Restores the thread if it is stopped. Otherwise the chain of frames will restore it. */
void injection_release(struct injection *in);

/* Writes a frame that makes `call` and goes on to the frame `then`. Returns it, or 0. */
uint64_t injection_add_frame(struct injection *in, struct call call, uint64_t then);
/* Where a frame keeps its call's first argument. */
uint64_t injection_argument_of(uint64_t frame);

/*
 * Makes the call now. `child` receives the id of any process that it creates. A thread that is
 * frozen or too slow is ERR_NO_ANSWER, and is left to make the call when it runs again.
 */
MUST_USE bool injection_call(struct injection *in, struct call call, uint64_t then,
			     uint64_t deadline, long *result, pid_t *child, struct err *e);
/* After ERR_NO_ANSWER: stops the thread if it can, so that injection_release takes the call back.
 */
void injection_recall(struct injection *in);
