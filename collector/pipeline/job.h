/*
 * One capture, of any kind. Crash, snapshot, run and import each drive the same steps:
 *
 *   job_begin       config and destination; nothing is touched yet
 *   job_survey      what /proc and the cgroup say, if there is a process
 *   job_decide      rule, readers and limits
 *   job_take_*      while the process is held: stacks, modules, then the core; then it is let go
 *   job_finish      unwind, compress, sign, publish
 *
 * From job_decide on, what goes wrong costs evidence, not the bundle.
 */
#pragma once

#include <stdatomic.h>

#include "analysis/stack/fingerprint.h"
#include "analysis/stack/unwind.h"
#include "bundle/writer.h"
#include "capture/events/profiler.h"
#include "capture/logs/logs.h"
#include "capture/memory/plan.h"
#include "capture/memory/stage.h"
#include "capture/modules/modules.h"
#include "capture/survey/survey.h"
#include "collector/config/policy.h"
#include "collector/store/output.h"
#include "collector/store/quota.h"

/* What the user asked for. It borrows all of it. */
struct request {
	const struct home *home;
	const struct config *config;
	bool config_is_fallback; /* the real one is broken */
	const struct section *flags;
	const char *output; /* NULL for the store */
	const char *reason, *incident;
	/* Hears what the user should know, and of each bundle. `evidence` is its evidence.json. */
	void (*notify)(void *context, const char *text);
	void (*report)(void *context, const char *path, const json_t *evidence);
	void *context;
	json_t *trigger; /* what a watch has seen; or NULL */
};

/* Whatever keeps the process from changing. */
struct hold {
	bool (*is_intact)(void *context);
	/* Returns for how long it was held. */
	uint64_t (*release)(void *context);
	void *context;
	uint64_t deadline;
	enum setting_id limit; /* the setting that gave the deadline */
	const char *lapse;     /* how else it can end, if not by the end of the process */
};

/* The process as its core shows it. */
struct image {
	const struct arch *arch; /* NULL until there are notes */
	struct core_notes notes;
	struct mappings mappings;
	struct live_memory memory;
	struct saved_pages saved;
	bool has_stacks;	/* the saved pages is of one instant */
	bool has_missed_stacks; /* and never will be */
	struct modules modules;
	struct stacks stacks;

	struct core_layout layout;
	struct buf head;
	struct plan plan;
	struct stage stage;
};

/* Where to look for the files that a core names, when there is no process to ask. */
struct core_origin {
	const char *sysroot, *exe; /* NULL for "/", and for where the core says */
	bool has_owner;		   /* otherwise they are read as the user that the core names */
	struct credentials owner;
};

/* What is kept, from most to least. */
enum keeping { KEEP_CORE, KEEP_STACKS, KEEP_STACKS_ALONE, KEEP_TRIAGE, KEEP_LABEL };

/* It points into itself, so it must not be moved. */
struct job {
	const struct request *request;
	const char *kind;
	char id[BUNDLE_ID_LEN + 1];
	uint64_t started_ns, started_cpu_ns, wall_ns;
	struct untyped_evidence evidence;
	json_t *capture; /* that key of the evidence */
	struct process process;
	struct cgroup cgroup;
	struct logs logs;
	bool has_logs;
	struct policy policy;
	struct core_origin origin;
	struct image image;
	const struct profiler *profiler; /* borrowed, if there is a profile */

	struct hold hold;
	bool is_held;

	enum keeping keeping;
	enum core_level core; /* at most this */
	bool keeps_memory;    /* whether there is a memory part at all */
	bool core_is_written, core_is_truncated;
	const char *degraded;
	bool may_make_identity, judges_repeats, was_judged;
	struct fingerprint fingerprint;

	struct store store;
	struct claim claim;
	struct quota quota;
	struct output output;
	struct bundle_writer writer;
	atomic_uint_fast64_t core_done; /* of `core_total` bytes, while it is written */
	uint64_t core_total;
};

void job_release(struct job *j);

MUST_USE bool job_begin(struct job *j, const char *kind, const struct request *request,
			struct err *e);
/* Forgets all that was learnt of the process. */
MUST_USE bool job_forget(struct job *j, struct err *e);
/* Likewise, but for what its core has told. */
MUST_USE bool job_forget_process(struct job *j, struct err *e);
/* For `j->process`, which is open. */
void job_survey(struct job *j, enum thread_detail detail);
/* It may be called again when more is known. */
MUST_USE bool job_decide(struct job *j, bool is_verified, struct err *e);

static inline bool job_wants_core(const struct job *j)
{
	return j->keeps_memory && j->keeping == KEEP_CORE;
}

void job_hold(struct job *j, struct hold hold);
bool job_is_held(const struct job *j);
void job_let_go(struct job *j);

/* Settles for less than was wanted, and says why: `cause` is one word for the label. */
void job_degrade(struct job *j, enum keeping keeping, const char *cause, const char *why);
/* Likewise, for an error in getting or writing what is now being kept. */
void job_degrade_by(struct job *j, enum keeping keeping, const struct err *e);

/* The label, but for its parts. */
json_t *job_label(const struct job *j);
MUST_USE bool job_finish(struct job *j, struct err *e);
