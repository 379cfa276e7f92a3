#include "analysis/summary/incident.h"

#include "analysis/summary/causes.h"
#include "bundle/evidence/schema.h"
#include "bundle/label.h"

enum { DIFFERENCES_SHOWN = 6, GROUPS_SHOWN = 12, PROCESSES_NAMED = 4 };

static void add_heading(struct summary *s, const struct incident *i)
{
	const struct evidence *first = &i->members.items[0];
	const char *date = text_or(first->time.wall, "");
	bool has_other_hosts = false;

	VEC_EACH(member, &i->members)
		has_other_hosts =
			has_other_hosts || !text_equal(member->host.hostname, first->host.hostname);
	summary_begin(s, SECTION_HEADING, "INCIDENT");
	summary_add(s, "%s: %zu %s on %s%s, %.10s %.8s UTC", i->id, i->members.len,
		    i->members.len == 1 ? "process" : "processes",
		    text_or(first->host.hostname, "?"), has_other_hosts ? " and other hosts" : "",
		    date, date + strnlen(date, strlen("YYYY-MM-DDT")));
}

static void add_differences(struct summary *s, const struct differences *all)
{
	summary_begin(s, SECTION_THREADS, "Differs");
	for (size_t n = 0; n < MIN(all->len, DIFFERENCES_SHOWN); n++)
		summary_add(s, "%s", all->items[n].text);
	if (all->len > DIFFERENCES_SHOWN)
		summary_add(s, "and %zu more in 'show --json'", all->len - DIFFERENCES_SHOWN);
}

static void add_group(struct summary *s, const struct process_group *group)
{
	SCOPED(buf) text = { 0 };

	if (group->processes.len > 1)
		buf_printf(&text, "%zu of ", group->processes.len);
	buf_add_text(&text, text_or(group->processes.items[0]->process.comm, "?"));
	for (size_t n = 0; n < MIN(group->processes.len, PROCESSES_NAMED); n++)
		buf_printf(&text, "%s pid %lu (bundle %.*s)", n > 0 ? "," : ":",
			   group->processes.items[n]->process.pid.value, BUNDLE_SHORT_ID_LEN,
			   text_or(group->processes.items[n]->id, "?"));
	summary_add(s, "%s%s", buf_text(&text),
		    group->processes.len > PROCESSES_NAMED ? ", ..." : "");
	buf_truncate(&text, 0);
	group_add_doings(&text, group, NULL);
	if (text.len > 0)
		summary_add(s, "  in %s", buf_text(&text));
}

static void add_gaps(struct summary *s, const struct incident *i)
{
	size_t count = 0;

	VEC_EACH(member, &i->members)
		count += member->gaps.len > 0;
	summary_begin(s, SECTION_GAPS, "Gaps");
	VEC_EACH(gap, &i->whole.gaps)
		summary_add(s, "%s: %s", gap_what(gap), text_or(gap->why, "?"));
	if (count > 0)
		summary_add(s,
			    "%zu of the bundles have gaps of their own, which 'inquest show "
			    "BUNDLE' lists",
			    count);
}

bool summary_of_incident(const struct incident *i, struct summary *out, struct err *e)
{
	SCOPED(summary) s = { 0 };

	add_heading(&s, i);
	summary_add_findings(&s, &i->whole);
	summary_add_told_waits(&s, &i->waits);
	add_differences(&s, &i->differences);
	summary_begin(&s, SECTION_PROGRAM, "Members");
	for (size_t n = 0; n < MIN(i->groups.len, GROUPS_SHOWN); n++)
		add_group(&s, &i->groups.items[n]);
	if (i->groups.len > GROUPS_SHOWN)
		summary_add(&s, "and more in 'inquest list --incident'");
	add_gaps(&s, i);
	if (!arena_check(&s.arena, e))
		return false;
	*out = TAKE(s);
	return true;
}
