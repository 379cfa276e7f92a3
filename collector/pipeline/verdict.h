/* The verdict: how much of a capture is kept, and why not more. It is only ever lowered. */
#pragma once

#include "bundle/evidence/evidence.h"
#include "collector/config/policy.h"
#include "collector/hold/hold.h"

/* From most to least. */
enum keep_level {
	KEEP_CORE,
	KEEP_STACKS,	   /* a core of the stacks, and the binaries */
	KEEP_STACKS_ALONE, /* without the binaries */
	KEEP_TRIAGE,
	KEEP_LABEL,
};

struct verdict {
	enum keep_level level;
	enum core_level core; /* what the settings allow */
	bool keeps_memory;    /* whether there may be a memory part at all */
	bool missed_stacks;   /* the process was released before its stacks were copied */
	enum degraded cause;
};

/* The verdict that the readers, the settings and the process's own limits give. */
struct verdict verdict_of(const struct policy *policy, struct evidence *ev);

static inline bool verdict_wants_core(const struct verdict *v)
{
	return v->keeps_memory && v->level == KEEP_CORE;
}

/* Each of these settles for at most `level`, and says why in a gap of `ev`. */

void verdict_lower(struct verdict *v, enum keep_level level, enum degraded cause, const char *why,
		   struct evidence *ev);
/* For a failure to get or write what is now being kept. */
void verdict_lower_for(struct verdict *v, enum keep_level level, const struct err *failure,
		       struct evidence *ev);
/* For a failure under a hold with this limit, which leaves at most the stacks. */
void verdict_give_up_core(struct verdict *v, struct hold_limit limit, const struct err *failure,
			  struct evidence *ev);
