#include "collector/host/explain.h"

#include "capture/survey/survey.h"
#include "collector/config/host_keys.h"
#include "collector/config/policy.h"
#include "collector/config/rule.h"

// clang-format off
STRUCT_SHAPE(explanation,
	STRUCT_FIELD(explanation, process, process_info), ARRAY_FIELD(explanation, why),
	FIELD(explanation, rule), FIELD(explanation, rule_withheld), ARRAY_FIELD(explanation, full),
	ARRAY_FIELD(explanation, triage));
// clang-format on

static void explain_rules(struct explanation *out, const struct policy *policy, struct evidence *ev)
{
	VEC_EACH(rule, &policy->config->named) {
		SCOPED(buf) text = { 0 };
		if (rule->kind != IN_RULE)
			continue;
		buf_printf(&text, "[rule %s]: ", rule->name);
		rule_explain(&text, rule, &ev->process);
		VEC_EACH(doubt, &policy->doubts)
			if (doubt->rule == rule && doubt->fails_closed)
				buf_add_text(&text, "; it fails closed, which narrows the readers");
		LIST_PUSH(&ev->arena, &out->why, arena_string(&ev->arena, buf_span(&text)));
		if (rule != policy->rule)
			continue;
		out->rule = evidence_text(ev, rule->name);
		out->rule_withheld = policy->rule_withheld;
		break;
	}
}

static struct explanation describe(const struct policy *policy, struct evidence *ev)
{
	const struct process_info *p = &ev->process;
	struct explanation out = {
		.process = { .pid = p->pid,
			     .comm = p->comm,
			     .exe = p->exe,
			     .uid = p->uid,
			     .cgroup = p->cgroup,
			     .unit = p->unit,
			     .container = p->container,
			     .privileged = p->privileged },
		.why.is_known = true,
		.full.is_known = true,
		.triage.is_known = true,
	};

	explain_rules(&out, policy, ev);
	VEC_EACH(key, &policy->triage)
		LIST_PUSH(&ev->arena,
			  recipients_have(&policy->full, key->text) ? &out.full : &out.triage,
			  evidence_text(ev, key->text));
	return out;
}

bool explain_readers(const struct home *h, pid_t pid, struct evidence *ev, struct explanation *out,
		     struct err *e)
{
	SCOPED(config) config = { 0 };
	SCOPED(process) p = { 0 };
	SCOPED(policy) policy = { .config = &config };
	SCOPED(recipients) own = { 0 };

	if (!config_load(&config, h, e) || !process_open(&p, pid, e))
		return false;
	if (p.word == 0)
		return err_set(e, EPERM, "we may not examine process %d; run inquest as root",
			       p.pid);
	survey_identity(ev, &p);
	ev->process.verified = flag_of(true);
	if (!policy_choose(&policy, &ev->process, e) ||
	    (policy.triage.len == 0 && host_identity_public(h, &own, ERR_IGNORED) &&
	     !policy_add_full(&policy, &own, e)) ||
	    !policy_heed_doubts(&policy, &ev->process, e))
		return false;
	*out = describe(&policy, ev);
	return arena_check(&ev->arena, e);
}
