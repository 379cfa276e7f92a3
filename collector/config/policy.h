/* Which rule, readers and limits apply to one process. */
#pragma once

#include "bundle/evidence/process.h"
#include "collector/config/config.h"

/* It borrows the config and the flags. */
struct policy {
	const struct config *config;
	const struct section *flags;	/* the command line's, or NULL */
	const struct section *rule;	/* the first that matches, or NULL */
	const char *rule_withheld;	/* if set, why that rule's readers are not used */
	bool ignores_privilege;		/* the bundle will have no memory or register of it */
	struct recipients full, triage; /* each with all who may read at that level */
};

void policy_release(struct policy *p);

/* A rule's readers are used only for a process that is known to be verified and unprivileged. */
MUST_USE bool policy_choose(struct policy *p, const struct process_info *process, struct err *e);
/* Adds readers to both levels. */
MUST_USE bool policy_add_full(struct policy *p, const struct recipients *readers, struct err *e);

const struct value *policy_get(const struct policy *p, enum setting_id id);

static inline uint64_t policy_number(const struct policy *p, enum setting_id id)
{
	return policy_get(p, id)->amount.value;
}

/* Says which keys of the rule match, and on what. */
void policy_explain(struct buf *out, const struct section *rule,
		    const struct process_info *process);
