/*
 * The memory that one capture may use. All captures together stay within three quarters of what is
 * available: they take turns, and one that does not fit even alone does less.
 */
#pragma once

#include "base/data/units.h"
#include "capture/process.h"
#include "collector/memory_claim.h"

/* What a capture's use of memory grows with. */
struct process_size {
	uint64_t threads, page_bytes;
};

struct process_size process_size_of(const struct process *p);

struct allowance {
	struct memory_claim claim;
	struct process_size size;
	bool leaves_a_core; /* for the process, which would else wait for one while we compress */
	uint64_t bytes; /* 0 until it is our turn, and only the stacks should be taken until then */

	/* What fits in that: */
	unsigned workers;     /* that compress at once */
	size_t threads;	      /* that are described in full */
	uint64_t saved_bytes; /* of saved pages */
};

/* Gives the memory back, and our earlier place with the OOM killer. */
void allowance_release(struct allowance *a);

/* Starts with the least allowance, and makes us the OOM killer's first choice. */
void allowance_begin(struct allowance *a, const char *id);
/*
 * Claims memory for a process of `a->size`, waiting until `deadline` if other captures have it. A
 * later call may raise the allowance, and never lowers it.
 */
void allowance_claim(struct allowance *a, uint64_t deadline);
/* How long a process that may be held for `max_hold_ns` should wait for our turn. */
uint64_t allowance_patience(uint64_t max_hold_ns);

static inline bool allowance_has_turn(const struct allowance *a)
{
	return a->bytes > 0;
}

/* ENOMEM unless it is our turn. */
MUST_USE bool allowance_check_turn(const struct allowance *a, struct err *e);

/* Claims `bytes` for a stage in place of any earlier claim, within the setting `staging`. */
bool allowance_claim_stage(const struct allowance *a, uint64_t bytes, struct amount staging);
void allowance_free_stage(const struct allowance *a);
