#include "analysis/incident/incident.h"

#include "analysis/findings/finders.h"
#include "analysis/findings/findings.h"
#include "base/data/json.h"
#include "bundle/evidence/schema.h"

void incident_release(struct incident *i)
{
	wait_graph_release(&i->graph);
	evidence_release(&i->whole);
	VEC_EACH(member, &i->members)
		evidence_release(member);
	VEC_RELEASE(&i->members);
}

/* What is said of a cgroup or of the host is the same for each of its processes. */
static bool is_said_already(const struct incident *i, const struct finding *finding)
{
	VEC_EACH(earlier, &i->whole.findings)
		if (earlier->id == finding->id &&
		    span_ends(span_of(earlier->summary), finding->summary))
			return true;
	return false;
}

/* A member's own findings of waits give way to those of the whole graph. */
static void add_findings_of(struct incident *i, const struct evidence *member)
{
	VEC_EACH(what, &member->waits_not_checked)
		if (!texts_have(&i->whole.waits_not_checked, *what))
			LIST_PUSH(&i->whole.arena, &i->whole.waits_not_checked, *what);
	VEC_EACH(finding, &member->findings) {
		struct finding named = *finding;
		if (finding->figures.chain.len > 0 || is_said_already(i, finding))
			continue;
		named.figures.pid = member->process.pid;
		named.summary = text_or(arena_printf(&i->whole.arena, "%s (pid %lu): %s",
						     text_or(member->process.comm, "?"),
						     member->process.pid.value, finding->summary),
					"?");
		LIST_PUSH(&i->whole.arena, &i->whole.findings, named);
	}
}

bool incident_explain(struct incident *i, struct err *e)
{
	struct arena *arena = &i->whole.arena;
	LIST(const struct evidence *) members = { 0 };

	VEC_EACH(member, &i->members)
		LIST_PUSH(arena, &members, member);
	wait_graph_make(&i->graph, members.items, members.len, arena);
	i->waits = waits_to_tell(&i->graph);
	i->whole.findings.is_known = true;
	i->whole.interval.duration_ns = i->members.items[0].interval.duration_ns;
	findings_add_waits(&i->whole, &i->waits);
	VEC_EACH(member, &i->members)
		add_findings_of(i, member);
	findings_rank(&i->whole);
	i->groups = processes_grouped(&i->members, arena);
	i->differences = differences_among(&i->groups, arena);
	return arena_check(arena, e);
}

json_t *incident_json(const struct incident *i)
{
	json_auto_t *out = NULL;
	json_auto_t *differences = json_array();
	json_auto_t *processes = json_array();

	if (!shape_write(&evidence_shape, &i->whole, &out))
		return NULL;
	VEC_EACH(difference, &i->differences) {
		json_t *entry = json_append_object(differences);
		json_put_count(entry, "pid", difference->process->process.pid.value);
		json_put_text(entry, "summary", difference->text);
	}
	VEC_EACH(member, &i->members) {
		json_t *entry = NULL;
		if (!shape_write(&evidence_shape, member, &entry) ||
		    json_array_append_new(processes, entry) != 0)
			return NULL;
	}
	json_put_text(out, "incident", i->id);
	json_put(out, "differences", TAKE(differences));
	json_put(out, "processes", TAKE(processes));
	return TAKE(out);
}
