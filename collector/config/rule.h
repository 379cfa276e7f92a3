/* Whether a rule matches a process. */
#pragma once

#include "bundle/evidence/process.h"
#include "collector/config/settings.h"

struct match {
	enum { MATCH_NO, MATCH_MAYBE, MATCH_YES } answer;
	const char *why_unsure; /* for MATCH_MAYBE; it is a constant */
};

/* The answer is MATCH_MAYBE if it rests on something that we could not read, or cannot trust. */
struct match rule_match(const struct section *rule, const struct process_info *process);
/* Says which keys of the rule match, and on what. */
void rule_explain(struct buf *out, const struct section *rule, const struct process_info *process);
