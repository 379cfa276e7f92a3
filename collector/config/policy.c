#include "collector/config/policy.h"

#include <fnmatch.h>

void policy_release(struct policy *p)
{
	recipients_release(&p->full);
	recipients_release(&p->triage);
}

static bool pattern_matches(enum setting_id id, const char *pattern, const char *text)
{
	enum { SHORT_ID_LEN = 12 };
	if (!text)
		return false;
	text += id == SET_CGROUP && text[0] == '/' && !strchr("/*", pattern[0]);
	/* systemd's own escapes in unit names are backslashes. */
	if (fnmatch(pattern, text, FNM_NOESCAPE | (id == SET_CGROUP ? FNM_LEADING_DIR : 0)) == 0)
		return true;
	if (id == SET_UNIT)
		return fnmatch(path_format("%s.service", pattern).text, text, FNM_NOESCAPE) == 0;
	return id == SET_CONTAINER && strlen(pattern) >= SHORT_ID_LEN &&
	       span_starts(span_of(text), pattern);
}

/* A pod goes by its uid, or as NAMESPACE/NAME. */
static bool pod_matches(const char *pattern, const struct container_info *container)
{
	const struct path name = path_format("%s/%s", text_or(container->namespace, ""),
					     text_or(container->pod_name, ""));

	return pattern_matches(SET_CONTAINER, pattern, container->pod) ||
	       (container->namespace && fnmatch(pattern, name.text, FNM_NOESCAPE) == 0);
}

static bool process_matches(enum setting_id id, const char *pattern,
			    const struct process_info *process)
{
	switch (id) {
	case SET_UNIT:
		return pattern_matches(id, pattern, process->unit);
	case SET_EXE:
		return pattern_matches(id, pattern, process->exe);
	case SET_CGROUP:
		return pattern_matches(id, pattern, process->cgroup);
	case SET_UID:
		return process->uid.is_known &&
		       pattern_matches(id, pattern, phrase_format("%lu", process->uid.value).text);
	case SET_CONTAINER:
		return pattern_matches(id, pattern, process->container.id) ||
		       pod_matches(pattern, &process->container);
	default:
		return false;
	}
}

/* The pattern of a key that holds for the process, or NULL. */
static const char *key_matches(const struct section *rule, enum setting_id id,
			       const struct process_info *process)
{
	VEC_EACH(pattern, &rule->values[id].texts)
		if (process_matches(id, *pattern, process))
			return *pattern;
	return NULL;
}

static bool rule_matches(const struct section *rule, const struct process_info *process)
{
	for (enum setting_id id = SET_UNIT; id <= SET_CONTAINER; id++)
		if (rule->values[id].is_set && !key_matches(rule, id, process))
			return false;
	return true;
}

void policy_explain(struct buf *out, const struct section *rule, const struct process_info *process)
{
	const char *separator = "";
	for (enum setting_id id = SET_UNIT; id <= SET_CONTAINER; id++) {
		const char *pattern = key_matches(rule, id, process);
		if (!rule->values[id].is_set)
			continue;
		buf_printf(out, "%sits %s %s %s", separator, setting_of(id)->name,
			   pattern ? "matches" : "does not match",
			   pattern ? pattern : rule->values[id].texts.items[0]);
		separator = ", ";
	}
}

const struct value *policy_get(const struct policy *p, enum setting_id id)
{
	if (p->flags && p->flags->values[id].is_set)
		return &p->flags->values[id];
	if (p->rule && p->rule->values[id].is_set &&
	    !(p->rule_withheld && setting_of(id)->type == TYPE_KEYS))
		return &p->rule->values[id];
	return config_get(p->config, id);
}

bool policy_add_full(struct policy *p, const struct recipients *readers, struct err *e)
{
	return recipients_add_all(&p->full, readers, e) &&
	       recipients_add_all(&p->triage, readers, e);
}

bool policy_choose(struct policy *p, const struct process_info *process, struct err *e)
{
	policy_release(p);
	p->rule = NULL;
	VEC_EACH(section, &p->config->named)
		if (!p->rule && section->kind == IN_RULE && rule_matches(section, process))
			p->rule = section;
	p->rule_withheld = !process->verified.value ? "its identity is not verified"
			   : p->ignores_privilege   ? NULL
			   : !process->privileged.is_known || process->privileged.value
				   ? "it is privileged (setuid, differing ids, or not dumpable)"
				   : NULL;
	return policy_add_full(p, &policy_get(p, SET_FULL)->keys, e) &&
	       policy_add_full(p, &policy_get(p, SET_ESCROW)->keys, e) &&
	       recipients_add_all(&p->triage, &policy_get(p, SET_TRIAGE)->keys, e);
}
