/* Which rule, readers and limits apply to one process. */
#pragma once

#include "bundle/evidence/process.h"
#include "collector/config/config.h"

/* A rule that may match the process, though we cannot tell. */
struct doubt {
	const struct section *rule;
	const char *why;
	bool fails_closed;
};

/* It borrows the config and the flags. */
struct policy {
	const struct config *config;
	const struct section *flags;	/* the command line's, or NULL */
	const struct section *rule;	/* the first that matches, or NULL */
	const char *rule_withheld;	/* if set, why that rule's readers are not used */
	VEC(struct doubt) doubts;	/* about the rules up to that one */
	bool ignores_privilege;		/* the bundle will have no memory or register of it */
	struct recipients full, triage; /* each with all who may read at that level */
};

void policy_release(struct policy *p);

/* A rule's readers are used only for a process that is known to be verified and unprivileged. */
MUST_USE bool policy_choose(struct policy *p, const struct process_info *process, struct err *e);
/* Adds readers to both levels. */
MUST_USE bool policy_add_full(struct policy *p, const struct recipients *readers, struct err *e);
/*
 * Call it last. Fills `doubts`. For each that fails closed, keeps only the readers whom that rule
 * would have too, which may be none, and takes its limits on what is kept if they are stricter.
 */
MUST_USE bool policy_heed_doubts(struct policy *p, const struct process_info *process,
				 struct err *e);
/* Whether any of `doubts` fails closed. */
bool policy_is_closed(const struct policy *p);

const struct value *policy_get(const struct policy *p, enum setting_id id);

static inline uint64_t policy_number(const struct policy *p, enum setting_id id)
{
	return policy_get(p, id)->amount.value;
}
