/* The runtime's records of its goroutines (each a "g") and its threads (each an "m"). */
#pragma once

#include "analysis/sandboxed/go/types.h"

/* The runtime's own numbers, which it never reuses. */
enum go_status {
	GO_IDLE = 0,
	GO_RUNNABLE = 1,
	GO_RUNNING = 2,
	GO_IN_SYSCALL = 3,
	GO_WAITING = 4,
	GO_DEAD = 6,
	GO_COPYING_STACK = 8,
	GO_PREEMPTED = 9,
	GO_LEAKED = 10,
	GO_AWAITING_CALLBACK = 11,
};

struct go_position {
	uint64_t pc, sp;
	uint64_t link; /* on arm64, the return address of a function that has no frame yet; or 0 */
};

struct goroutine {
	uint64_t address; /* 0 if there is none, or it has ended */
	uint64_t id, creator_pc;
	enum go_status status;
	uint8_t wait_reason, switches;
	struct go_range stack;
	struct go_position saved;   /* stale while a thread is on its stack */
	struct go_position syscall; /* zeros outside a system call or a call to C */
	uint64_t thread;	    /* the address of its m; or 0 */
};

struct go_thread {
	uint64_t tid;
	struct goroutine goroutine; /* the one that it runs */
	uint64_t system_g;	    /* the g that stands for its own stack */
	uint64_t system_sp;	    /* where a switch to that stack begins */
	struct go_range signal_stack;
	struct go_position vdso_caller; /* zeros outside the vdso */
	bool is_dying;
};

struct go_scheduler {
	const struct go_binary *binary;
	struct go_layout layout;
	uint64_t goroutines, goroutine_count; /* an array of pointers */
	uint64_t wait_reasons;		      /* an array of strings; or 0 */
	VEC(struct go_thread) threads;	      /* in the order of their ids */
};

void go_scheduler_release(struct go_scheduler *s);
/* Borrows `b`. What cannot be found stays empty, and is a gap. */
void go_scheduler_read(struct go_scheduler *s, const struct go_binary *b);

/* False if there is no g at that address. */
MUST_USE bool goroutine_read(const struct go_scheduler *s, uint64_t address, struct goroutine *out);
/* Its wait reason or else its status, in the runtime's words. */
struct span goroutine_state(const struct go_scheduler *s, const struct goroutine *g);

/* These give NULL if there is none. */
const struct go_thread *go_thread_of_tid(const struct go_scheduler *s, uint64_t tid);
const struct go_thread *go_thread_of_goroutine(const struct go_scheduler *s,
					       const struct goroutine *g);
/* Where a thread that is not on its goroutine's stack has left it; zeros if that is not known. */
struct go_position goroutine_left_at(const struct go_thread *thread);
