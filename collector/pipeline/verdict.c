#include "collector/pipeline/verdict.h"

#include "bundle/evidence/schema.h"

static void note_doubts(const struct policy *policy, struct evidence *ev)
{
	enum { DOUBTS_LISTED = 8 };

	for (size_t i = 0; i < MIN(policy->doubts.len, DOUBTS_LISTED); i++) {
		const struct doubt *doubt = &policy->doubts.items[i];
		evidence_gap(ev, GAP_RULE, "[rule %s] may match, but %s; %s", doubt->rule->name,
			     doubt->why,
			     doubt->fails_closed
				     ? "only readers whom that rule has too can read this bundle"
				     : "others than its readers may "
				       "read this bundle; fail-closed = yes prevents that");
	}
	if (policy->doubts.len > DOUBTS_LISTED)
		evidence_gap(ev, GAP_RULE, "%zu more rules may match",
			     policy->doubts.len - DOUBTS_LISTED);
}

struct verdict verdict_of(const struct policy *policy, struct evidence *ev)
{
	const enum core_level core = (enum core_level)policy_number(policy, SET_CORE);
	const struct number core_limit = ev->process.limits.of[LIMIT_CORE].hard;
	struct verdict v = { core == CORE_FULL ? KEEP_CORE : KEEP_STACKS, core,
			     .keeps_memory = true };
	const char *closed =
		policy_is_closed(policy)
			? "no memory is kept, since we cannot tell which rule applies, "
			  "and fail-closed leaves no full reader"
			: NULL;

	note_doubts(policy, ev);
	if (policy->triage.len == 0) {
		verdict_lower(&v, KEEP_LABEL, DEGRADED_NO_READERS,
			      text_or(closed, "no reader is named; run 'inquest install'"), ev);
	} else if (policy->full.len == 0) {
		verdict_lower(
			&v, KEEP_STACKS, DEGRADED_NO_FULL_READER,
			text_or(closed, "no memory is kept, since only triage readers are named"),
			ev);
		v.keeps_memory = false;
	} else if (core_limit.is_known && core_limit.value == 0 &&
		   !policy_number(policy, SET_IGNORE_CORE_LIMIT)) {
		verdict_lower(&v, KEEP_STACKS, DEGRADED_CORE_LIMIT,
			      "the process's hard RLIMIT_CORE is 0, which asks that none of its "
			      "memory be kept; set ignore-core-limit = yes to overrule it",
			      ev);
		v.keeps_memory = false;
	}
	return v;
}

void verdict_lower(struct verdict *v, enum keep_level level, enum degraded cause, const char *why,
		   struct evidence *ev)
{
	v->level = MAX(v->level, level);
	v->cause = cause;
	evidence_gap(ev, GAP_CORE, "%s", why);
}

static void lower_with_advice(struct verdict *v, enum keep_level level, enum degraded cause,
			      const struct err *failure, const char *advice, struct evidence *ev)
{
	static const char *const outcomes[] = { [KEEP_STACKS] = "only the stacks are kept",
						[KEEP_STACKS_ALONE] = "the binaries are left out",
						[KEEP_TRIAGE] = "no memory is kept",
						[KEEP_LABEL] = "only the label is kept" };
	const char *outcome =
		level == KEEP_STACKS && v->missed_stacks ? "there is no core" : outcomes[level];

	verdict_lower(v, level, cause,
		      text_or(arena_printf(&ev->arena, "%s: %s%s", outcome, failure->text, advice),
			      outcome),
		      ev);
}

void verdict_lower_for(struct verdict *v, enum keep_level level, const struct err *failure,
		       struct evidence *ev)
{
	static const struct {
		int code;
		enum degraded cause;
		const char *advice;
	} causes[] = {
		{ ERR_OVER_LIMIT, DEGRADED_MAX_CORE, "; max-core sets that limit" },
		{ ERR_INTERRUPTED, DEGRADED_INTERRUPTED, ", so the capture was cut short" },
		{ ENOMEM, DEGRADED_LOW_MEMORY, "" },
		{ ENOSPC, DEGRADED_STORE_FULL, "" },
		{ EDQUOT, DEGRADED_STORE_FULL, "" },
		{ EFBIG, DEGRADED_STORE_FULL, "" },
	};

	ARRAY_EACH(known, causes)
		if (known->code == failure->code) {
			lower_with_advice(v, level, known->cause, failure, known->advice, ev);
			return;
		}
	lower_with_advice(v, level, DEGRADED_ERROR, failure, "", ev);
}

void verdict_give_up_core(struct verdict *v, struct hold_limit limit, const struct err *failure,
			  struct evidence *ev)
{
	const enum degraded cause = limit.is_pause ? DEGRADED_MAX_PAUSE : DEGRADED_MAX_HOLD;
	SCOPED(buf) advice = { 0 };

	if (failure->code != ERR_DEADLINE) {
		verdict_lower_for(v, KEEP_STACKS, failure, ev);
		return;
	}
	buf_printf(&advice, "; %s is %s%s", NAME_OR(degraded, cause, ""),
		   duration_phrase(limit.ns).text,
		   limit.is_pause ? "; for more, use --low-pause, --fork or a longer --max-pause"
				  : "");
	lower_with_advice(v, KEEP_STACKS, cause, failure, buf_text(&advice), ev);
}
