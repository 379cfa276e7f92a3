/*
 * One capture, of any kind. Every way in drives the same phases:
 *
 *   pipeline_begin    open the destination, unless a crashed process would wait for that
 *   pipeline_survey   read /proc and the cgroup, if there is a process
 *   pipeline_decide   choose the rule and the readers, and reach the verdict
 *   take_*            under a hold: save the stacks, find the modules, copy the core, let go
 *   pipeline_finish   examine, seal, sign and publish
 *
 * Only the files that put steps in order see a `struct pipeline`: this one, the take_* ones
 * and finish. Each step is given the members that it uses.
 *
 * From pipeline_decide on, a failure lowers the verdict. It costs evidence, and not the bundle.
 */
#pragma once

#include "capture/logs/logs.h"
#include "capture/survey/survey.h"
#include "collector/pipeline/core.h"
#include "collector/pipeline/examination.h"
#include "collector/pipeline/seal.h"
#include "collector/pipeline/sealed_core.h"
#include "collector/pipeline/verdict.h"

/* What stays the same when a capture starts over. */
struct capture_start {
	enum capture_kind kind;
	char id[BUNDLE_ID_LEN + 1];
	uint64_t monotonic_ns, cpu_ns;
};

/* It points into itself, so it must not be moved. It borrows the process that it has surveyed. */
struct pipeline {
	const struct request *request;
	struct capture_start start;
	uint64_t wall_ns; /* the time that the evidence gives */
	struct allowance allowance;
	struct evidence evidence;
	struct frames
		crash_stack; /* with its lines, which the evidence gets only when it is read */
	struct logs logs;
	struct policy policy;
	struct verdict verdict;
	struct image image;
	struct core core;
	struct sealed_core sealed_core;
	struct examiner examiner;
	struct destination destination;
	bool lacks_runtime; /* that was found out before the hold */
	bool has_service_log;
	bool is_judged; /* the store has been asked whether this crash is a repeat */
};

void pipeline_release(struct pipeline *p);

MUST_USE bool pipeline_begin(struct pipeline *p, enum capture_kind kind,
			     const struct request *request, struct err *e);
/* Whether a capture could begin. Better to hear of a bad destination now than in the incident. */
MUST_USE bool pipeline_check(const struct request *request, struct err *e);

/* Drops what came from /proc, and keeps what came from the core. */
MUST_USE bool pipeline_forget_survey(struct pipeline *p, struct err *e);
/* Drops all that is known of the process. */
MUST_USE bool pipeline_start_over(struct pipeline *p, struct err *e);

/* Also opens `cgroup`, which is the caller's. */
void pipeline_survey(struct pipeline *p, const struct process *process, struct cgroup *cgroup,
		     enum thread_detail detail);
/* It may be called again when more is known. */
MUST_USE bool pipeline_decide(struct pipeline *p, bool is_verified, struct err *e);

/* Attaches its part of the journal or its container's log, once. A snapshot does so before the
 * pause. */
void pipeline_attach_service_log(struct pipeline *p, uint64_t deadline);

/* For the other files that put steps in order. `hold` may be NULL. */

/* Opens the destination if that has not been done, and tells the store of this capture. */
MUST_USE bool pipeline_open_destination(struct pipeline *p, const struct hold *hold, struct err *e);
/* Claims our memory, waiting until `deadline` for our turn, and sets the limits that follow. */
void pipeline_claim_memory(struct pipeline *p, uint64_t deadline);
/* The label, without its parts. It borrows from the pipeline. */
struct label pipeline_label(struct pipeline *p);
/* Attaches the process's logs, the kernel's, and those of the `attach` commands, the first time. */
void pipeline_attach_logs(struct pipeline *p, const struct hold *hold);
/* Writes the memory part. `core` may be NULL. */
MUST_USE bool pipeline_seal_memory(struct pipeline *p, const struct core_content *core,
				   struct err *e);
/* Sets the signal's details that are gone once the process is. */
void pipeline_note_death(struct pipeline *p);
/* The part of that which needs only its memory. */
void pipeline_read_abort_message(struct pipeline *p);
/* Begins `x`, unwinds the first `count` threads, and sets `signal` and `modules`. */
void pipeline_examine(struct pipeline *p, struct examination *x, size_t count, uint64_t time_ns);
/*
 * For a capture that keeps no whole core, while the saved pages still have their source: copies the
 * pages that a runtime's frames need. That takes at most half of what is left of the hold.
 */
void pipeline_copy_runtime_pages(struct pipeline *p, const struct hold *hold);
/* Settles for the stacks, after a failure under the hold. */
void pipeline_give_up_core(struct pipeline *p, const struct hold *hold, const struct err *failure);
/* Lets go of the process, if it is still held, and records for how long it was. */
void pipeline_let_go(struct pipeline *p, struct hold *hold);

/* How long the examiner may take for all stacks; and while a process waits, or we should end. */
#define UNWIND_TIME (30 * SECOND)
#define UNWIND_TIME_HURRIED (3 * SECOND)
