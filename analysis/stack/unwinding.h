/* Having the examiner unwind the stacks of a process, and turning its answers into evidence. */
#pragma once

#include "analysis/examiner/runtimes.h"
#include "analysis/examiner/stacks.h"
#include "base/data/index.h"
#include "bundle/evidence/evidence.h"

/* It rises when the examiner can tell more from the same core. Older bundles are then examined
 * again. */
enum { EXAMINER_VERSION = 2 };

#define UNWINDING_PAGES_MAX (GIB / PAGE_BYTES)

/* So much of each stack goes to the examiner unasked, which spares most threads a round trip. */
#define STACK_TOP (16 * KIB)

struct unwinding {
	struct examiner *examiner;
	const struct examined_process *process;
	struct evidence *evidence;
	enum gap_subject subject; /* of the gaps that it records */
	struct budget budget;
	uint64_t time_ns;
	bool has_failed;
	bool reads_runtimes;
	struct runtime_info runtime;
	struct stack stack; /* the latest */
	struct index by_inner_tid;
	VEC(uint64_t) tids; /* as the evidence has them */
};

void unwinding_release(struct unwinding *u);

/*
 * The caller has set the members up to the budget. Sets `runtime`. If reading the runtime fails,
 * now or later, that is a gap, and the stacks that follow are native.
 */
void unwinding_begin(struct unwinding *u, const struct core_notes *notes);
/* Reads `runtime` anew. */
void unwinding_open_runtime(struct unwinding *u, const struct core_notes *notes);
/* For an unwinding that goes on for long: gives the next question a whole budget. */
void unwinding_renew(struct unwinding *u);
/* Sets `u->stack`. After a failure, which is a gap, this and every later stack is its pc alone. */
void unwinding_next(struct unwinding *u, const struct stack_start *start);
/* The first `depth` frames of `u->stack`, as triage readers may see them. */
struct frames unwinding_frames(const struct unwinding *u, size_t depth);
/* Gives the thread `u->stack`, and what the runtime says of it. */
void unwinding_describe_thread(const struct unwinding *u, struct thread *thread);

/* The runtime's tasks. The list is unknown if it has none. */
struct tasks_info unwinding_tasks(struct unwinding *u);
/* What the thread that got the signal has thrown, with its message. */
struct exception unwinding_exception(struct unwinding *u, const struct stack_start *start);
