#include "collector/config/policy.h"

#include "collector/config/rule.h"

void policy_release(struct policy *p)
{
	VEC_RELEASE(&p->doubts);
	recipients_release(&p->full);
	recipients_release(&p->triage);
}

static bool is_stricter(enum setting_id id, const struct value *a, const struct value *b)
{
	switch (id) {
	case SET_CORE:
	case SET_IGNORE_CORE_LIMIT:
		return a->amount.value < b->amount.value;
	case SET_HIDE_ARGUMENTS:
		return a->amount.value > b->amount.value;
	default:
		return false;
	}
}

const struct value *policy_get(const struct policy *p, enum setting_id id)
{
	if (p->flags && p->flags->values[id].is_set)
		return &p->flags->values[id];
	const bool is_withheld = p->rule_withheld && setting_of(id)->type == TYPE_KEYS;
	const struct value *value = config_get_for(p->config, is_withheld ? NULL : p->rule, id);

	VEC_EACH(doubt, &p->doubts) {
		const struct value *other = config_get_for(p->config, doubt->rule, id);
		if ((doubt->fails_closed || id == SET_HIDE_ARGUMENTS) &&
		    is_stricter(id, other, value))
			value = other;
	}
	return value;
}

bool policy_add_full(struct policy *p, const struct recipients *readers, struct err *e)
{
	return recipients_add_all(&p->full, readers, e) &&
	       recipients_add_all(&p->triage, readers, e);
}

static bool add_readers(struct policy *p, struct err *e)
{
	return policy_add_full(p, &policy_get(p, SET_FULL)->keys, e) &&
	       policy_add_full(p, &policy_get(p, SET_ESCROW)->keys, e) &&
	       recipients_add_all(&p->triage, &policy_get(p, SET_TRIAGE)->keys, e);
}

bool policy_choose(struct policy *p, const struct process_info *process, struct err *e)
{
	policy_release(p);
	p->rule = NULL;
	VEC_EACH(section, &p->config->named)
		if (!p->rule && section->kind == IN_RULE &&
		    rule_match(section, process).answer == MATCH_YES)
			p->rule = section;
	p->rule_withheld = !process->verified.value ? "its identity is not verified"
			   : p->ignores_privilege   ? NULL
			   : !process->privileged.is_known || process->privileged.value
				   ? "it is privileged (setuid, differing ids, or not dumpable)"
				   : NULL;
	return add_readers(p, e);
}

static void keep_common(struct recipients *readers, const struct recipients *others)
{
	size_t kept = 0;

	VEC_EACH(key, readers)
		if (recipients_have(others, key->text))
			readers->items[kept++] = *key;
	readers->len = kept;
}

/* Drops each reader who would not be one if `rule` applied. */
static bool narrow_readers(struct policy *p, const struct section *rule, struct err *e)
{
	SCOPED(policy) other = { .config = p->config, .flags = p->flags, .rule = rule };

	if (!add_readers(&other, e))
		return false;
	/* The rule would change nothing: either way, the home's own identity is the reader. */
	if (other.triage.len == 0 && !p->rule)
		return true;
	keep_common(&p->full, &other.full);
	keep_common(&p->triage, &other.triage);
	return true;
}

static bool add_doubt(struct policy *p, const struct section *rule, const char *why,
		      const struct process_info *process, struct err *e)
{
	const bool fails_closed = config_get_for(p->config, rule, SET_FAIL_CLOSED)->amount.value;

	if (!VEC_PUSH(&p->doubts, e, (struct doubt){ rule, why, fails_closed }))
		return false;
	/* A privileged process would not get the rule's readers in any case. */
	return !fails_closed || process->privileged.value || narrow_readers(p, rule, e);
}

bool policy_heed_doubts(struct policy *p, const struct process_info *process, struct err *e)
{
	VEC_EACH(rule, &p->config->named) {
		if (rule == p->rule)
			break;
		if (rule->kind != IN_RULE)
			continue;
		const struct match match = rule_match(rule, process);
		if (match.answer == MATCH_MAYBE &&
		    !add_doubt(p, rule, match.why_unsure, process, e))
			return false;
	}
	/* With nothing from /proc, a rule can still match by uid, but its readers are withheld. */
	const bool is_unproved = p->rule && !process->verified.value && !process->cgroup;
	return !is_unproved || add_doubt(p, p->rule, p->rule_withheld, process, e);
}

bool policy_is_closed(const struct policy *p)
{
	VEC_EACH(doubt, &p->doubts)
		if (doubt->fails_closed)
			return true;
	return false;
}
