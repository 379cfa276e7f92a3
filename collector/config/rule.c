#include "collector/config/rule.h"

#include <fnmatch.h>

#include "base/data/text.h"
#include "base/sys/io.h"

static struct match match_if(bool matches)
{
	return (struct match){ .answer = matches ? MATCH_YES : MATCH_NO };
}

static struct match unsure(const char *why)
{
	return (struct match){ MATCH_MAYBE, why };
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

/* Matches NAMESPACE/NAME. */
static struct match match_pod_name(const char *pattern, const struct container_info *container)
{
	const struct path name = path_format("%s/%s", text_or(container->namespace, ""),
					     text_or(container->pod_name, ""));
	const bool is_unnamed = container->why_unnamed || (container->pod && !container->pod_name);

	if (container->namespace && fnmatch(pattern, name.text, FNM_NOESCAPE) == 0)
		return match_if(true);
	/* A pattern that has none of these bytes cannot match the slash. */
	return is_unnamed && strpbrk(pattern, "/*?[")
		       ? unsure("the pod's namespace and name are not known")
		       : match_if(false);
}

static struct match match_container(const struct section *rule, const char *pattern,
				    const struct container_info *container)
{
	if (!pattern_matches(SET_CONTAINER, pattern, container->id) &&
	    !pattern_matches(SET_CONTAINER, pattern, container->pod))
		return match_pod_name(pattern, container);
	/* A rule that names a user trusts that user's own containers. */
	return container->delegated.value && !rule->values[SET_UID].is_set
		       ? unsure("others than root can have named the container's cgroup")
		       : match_if(true);
}

static struct match match_pattern(const struct section *rule, enum setting_id id,
				  const char *pattern, const struct process_info *process)
{
	if (id == SET_EXE)
		return process->exe ? match_if(pattern_matches(id, pattern, process->exe))
				    : unsure("the process's executable is not known");
	if (id == SET_UID)
		return process->uid.is_known
			       ? match_if(pattern_matches(
					 id, pattern,
					 phrase_format("%lu", process->uid.value).text))
			       : unsure("the process's user is not known");
	const struct match match =
		id == SET_CONTAINER
			? match_container(rule, pattern, &process->container)
			: match_if(pattern_matches(
				  id, pattern, id == SET_UNIT ? process->unit : process->cgroup));
	return match.answer == MATCH_NO && !process->cgroup
		       ? unsure("the process's cgroup is not known")
		       : match;
}

/* The best match among the patterns of a key that is set, and the first pattern that gives it. */
static struct match match_key(const struct section *rule, enum setting_id id,
			      const struct process_info *process, const char **best_pattern)
{
	struct match best = match_if(false);

	*best_pattern = rule->values[id].texts.items[0];
	VEC_EACH(pattern, &rule->values[id].texts) {
		const struct match match = match_pattern(rule, id, *pattern, process);
		if (match.answer > best.answer) {
			best = match;
			*best_pattern = *pattern;
		}
	}
	return best;
}

struct match rule_match(const struct section *rule, const struct process_info *process)
{
	struct match worst = match_if(true);
	const char *pattern = NULL;

	for (enum setting_id id = SET_UNIT; id <= SET_CONTAINER; id++) {
		if (!rule->values[id].is_set)
			continue;
		const struct match match = match_key(rule, id, process, &pattern);
		if (match.answer < worst.answer)
			worst = match;
	}
	return worst;
}

void rule_explain(struct buf *out, const struct section *rule, const struct process_info *process)
{
	static const char *const verbs[] = {
		[MATCH_NO] = "does not match", [MATCH_MAYBE] = "may match", [MATCH_YES] = "matches"
	};
	const char *separator = "", *pattern = NULL;

	for (enum setting_id id = SET_UNIT; id <= SET_CONTAINER; id++) {
		if (!rule->values[id].is_set)
			continue;
		const struct match match = match_key(rule, id, process, &pattern);
		buf_printf(out, "%sits %s %s %s", separator, setting_of(id)->name,
			   verbs[match.answer], pattern);
		if (match.answer == MATCH_MAYBE)
			buf_printf(out, " (%s)", match.why_unsure);
		separator = ", ";
	}
}
