#include "collector/pipeline/allowance.h"

#include <sodium.h>

#include "base/sys/clock.h"
#include "base/sys/oom.h"
#include "base/sys/parallel.h"
#include "capture/cgroup.h"

/* Any capture needs this much for its helpers, its first worker and the first saved pages. */
#define LEAST_BYTES (14 * MIB)
#define LEAST_SAVED_BYTES (2 * MIB)
enum { LEAST_THREADS = 32 };

#define WORKER_BYTES (4 * MIB)
/* For every thread: its registers, its stack's mappings and its counters. */
#define LEAST_THREAD_BYTES (10 * KIB)
/* For each that is described: its files of /proc, its frames and their JSON; and the top of its
 * stack. */
#define THREAD_BYTES (36 * KIB)
#define THREAD_SAVED_BYTES (20 * KIB)
/* Deep stacks, data, headers and what the examiner asks for each have a limit. This is the sum. */
#define MORE_SAVED_BYTES (160 * MIB)

/* So that a capture that is stuck holds up no other for good, one more may start after each. */
#define TURN_TIME (20 * SECOND)

struct process_size process_size_of(const struct process *p)
{
	return (struct process_size){ process_status(p, "Threads:"),
				      (process_status(p, "VmRSS:") + process_status(p, "VmSwap:")) *
					      KIB };
}

void allowance_release(struct allowance *a)
{
	if (a->workers > 0)
		oom_withdraw();
	memory_claim_release(&a->claim);
	*a = (struct allowance){ 0 };
}

void allowance_begin(struct allowance *a, const char *id)
{
	oom_volunteer();
	*a = (struct allowance){ .workers = 1,
				 .threads = LEAST_THREADS,
				 .saved_bytes = LEAST_SAVED_BYTES };
	memory_claim_open(&a->claim, id);
}

static uint64_t budget_of(uint64_t available)
{
	return available / 4 * 3;
}

static uint64_t least_bytes(struct process_size size)
{
	return LEAST_BYTES + size.threads * LEAST_THREAD_BYTES;
}

/* With less than this, evidence is lost. */
static uint64_t needed_bytes(struct process_size size)
{
	return least_bytes(size) + size.threads * THREAD_BYTES;
}

static uint64_t more_saved_bytes(struct process_size size)
{
	/* Pages that were never touched, and those of files, are saved too. */
	return MIN(2 * size.page_bytes + 8 * MIB, MORE_SAVED_BYTES);
}

/* With more than this, nothing is gained. */
static uint64_t wanted_bytes(struct process_size size)
{
	return needed_bytes(size) + (parallel_width() - 1) * WORKER_BYTES + more_saved_bytes(size);
}

/* Threads come first. Workers and further saved pages share the rest. */
static void divide(struct allowance *a)
{
	const uint64_t threads = MIN(subtract_capped(a->bytes, least_bytes(a->size)) / THREAD_BYTES,
				     a->size.threads);
	const uint64_t rest = subtract_capped(a->bytes, needed_bytes(a->size));
	const bool has_all = a->bytes >= wanted_bytes(a->size);

	a->workers = has_all ? parallel_width()
			     : (unsigned)MIN(1 + rest / 2 / WORKER_BYTES, parallel_width());
	if (a->leaves_a_core)
		a->workers = MIN(a->workers, parallel_width_but_one());
	a->threads = threads == a->size.threads ? SIZE_MAX : MAX(threads, LEAST_THREADS);
	a->saved_bytes = has_all ? UNLIMITED
				 : LEAST_SAVED_BYTES + threads * THREAD_SAVED_BYTES + rest -
					   (a->workers - 1) * WORKER_BYTES;
}

/* What we may claim now, or 0 if we should wait. `tolerated` others do not make us wait. */
static uint64_t offer(const struct allowance *a, uint64_t budget, size_t tolerated)
{
	const struct memory_claims others = memory_claim_others(&a->claim, MEMORY_FOR_WORK);
	const uint64_t room = subtract_capped(budget, others.bytes);
	const uint64_t needed = needed_bytes(a->size);

	/* Most of what is to spare is left for the captures that come next. */
	if (room >= needed)
		return MIN(needed + (room - needed) / 4, wanted_bytes(a->size));
	return others.count <= tolerated ? MAX(room, least_bytes(a->size)) : 0;
}

static bool try_claim(struct allowance *a, size_t tolerated)
{
	const uint64_t budget = budget_of(memory_available());
	const uint64_t bytes = offer(a, budget, tolerated);

	if (bytes == 0)
		return false;
	memory_claim_set(&a->claim, MEMORY_FOR_WORK, MAX(bytes, a->bytes));
	/* Another capture may have claimed the same memory meanwhile. */
	const uint64_t confirmed = offer(a, budget, tolerated);
	a->bytes = MAX(a->bytes, MIN(bytes, confirmed));
	memory_claim_set(&a->claim, MEMORY_FOR_WORK, a->bytes);
	return confirmed > 0;
}

void allowance_claim(struct allowance *a, uint64_t deadline)
{
	const uint64_t start = clock_now();

	while (!try_claim(a, (clock_now() - start) / TURN_TIME) && !allowance_has_turn(a) &&
	       !deadline_passed(deadline) && !interrupt_pending())
		clock_sleep((50 + randombytes_uniform(100)) * MILLISECOND);
	if (allowance_has_turn(a))
		divide(a);
}

uint64_t allowance_patience(uint64_t max_hold_ns)
{
	return MIN(max_hold_ns / 4, TURN_TIME / 2);
}

bool allowance_check_turn(const struct allowance *a, struct err *e)
{
	return allowance_has_turn(a) ||
	       err_set(e, ENOMEM,
		       "other captures were using all the memory that the host can spare");
}

bool allowance_claim_stage(const struct allowance *a, uint64_t bytes, struct amount staging)
{
	const uint64_t available = memory_available();
	const uint64_t work = a->bytes + memory_claim_others(&a->claim, MEMORY_FOR_WORK).bytes;
	const uint64_t budget =
		MIN(amount_of(staging, available), subtract_capped(budget_of(available), work));

	if (bytes <= budget) {
		memory_claim_set(&a->claim, MEMORY_FOR_STAGE, bytes);
		if (memory_claim_others(&a->claim, MEMORY_FOR_STAGE).bytes <= budget - bytes)
			return true;
	}
	allowance_free_stage(a);
	return false;
}

void allowance_free_stage(const struct allowance *a)
{
	memory_claim_set(&a->claim, MEMORY_FOR_STAGE, 0);
}
