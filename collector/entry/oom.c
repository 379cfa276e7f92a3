#include "collector/entry/oom.h"

#include "capture/logs/kernel_log.h"
#include "collector/pipeline/finish.h"
#include "collector/store/recorder.h"

static void describe_workload(struct evidence *ev, const char *path)
{
	survey_workload(ev, span_of(arena_printf(&ev->arena, "0::%s\n", path)));
}

static bool finish(struct pipeline *p, struct err *e)
{
	recorder_attach(&p->evidence);
	evidence_gap(&p->evidence, GAP_CORE,
		     "there is none, since the kernel dumps no process that it kills for memory; a "
		     "watch on 'memory > 90%%' gets one in time");
	return pipeline_finish(p, NULL, e);
}

/* Surveys the nearest ancestor that is left. Its limits are not those that bound the victim. */
static bool survey_ancestor(struct evidence *ev, struct span path, struct err *e)
{
	for (;;) {
		SCOPED(cgroup) g = { 0 };
		span_cut_last(&path, '/');
		const struct path name =
			path_format("%s%.*s", path.len > 0 ? "" : "/", SPAN_ARG(path));
		if (!cgroup_open_path(&g, name.text, e))
			return false;
		if (path.len > 0 && access(cgroup_folder(&g, CGROUP_MEMORY).text, F_OK) != 0)
			continue;
		survey_counters(ev, NULL, &g);
		ev->cgroup.limits = (struct cgroup_limits){ 0 };
		evidence_gap(
			ev, GAP_CGROUP,
			"the victim's was removed before we could read it, so the counters are "
			"those of %s",
			name.text);
		return true;
	}
}

static bool survey_victims_cgroup(struct evidence *ev, const char *path, struct err *e)
{
	SCOPED(cgroup) g = { 0 };

	if (!cgroup_open_path(&g, path, e))
		return false;
	/* One that has counted no kill was made anew under the same path. */
	const uint64_t kills = cgroup_oom_kills(&g);
	if (strcmp(path, "/") != 0 && (kills == 0 || kills == UNLIMITED))
		return survey_ancestor(ev, span_of(path), e);
	survey_counters(ev, NULL, &g);
	return true;
}

static bool has_rules_readers(const struct policy *policy)
{
	return policy->rule && policy_get(policy, SET_FULL) == &policy->rule->values[SET_FULL];
}

/* The rest of the report is about whoever ran out of memory, who may be privileged or another's. */
static void attach_report(struct pipeline *p, const struct oom_report *report)
{
	const bool is_cut = has_rules_readers(&p->policy);

	kernel_log_add(&p->evidence, buf_span(is_cut ? &report->about_victim : &report->whole));
	if (report->whole.len == 0)
		evidence_gap(&p->evidence, GAP_VICTIM, "the kernel's log has lost its report");
	else if (is_cut)
		evidence_gap(&p->evidence, GAP_VICTIM,
			     "a rule's readers get only the lines about it, since the rest of the "
			     "kernel's report may show other processes");
}

bool oom_record(const struct request *request, const struct oom_victim *victim, struct err *e)
{
	SCOPED(pipeline) p = { 0 };
	SCOPED(oom_report) report = { 0 };
	struct evidence *ev = &p.evidence;
	struct err failure;

	if (!pipeline_begin(&p, KIND_TRIGGER, request, e))
		return false;
	ev->process.pid = number_of((uint64_t)victim->pid);
	ev->process.uid = number_of(victim->uid);
	ev->process.comm = evidence_text(ev, victim->comm);
	describe_workload(ev, victim->cgroup);
	/* The kill is counted by the time that its report ends. */
	oom_report_read(&report, victim, ev);
	if (!survey_victims_cgroup(ev, victim->cgroup, &failure))
		evidence_gap(ev, GAP_CGROUP, "%s", failure.text);
	p.policy.ignores_privilege = true;
	if (!pipeline_decide(&p, true, e))
		return false;
	attach_report(&p, &report);
	return finish(&p, e);
}

bool oom_record_unnamed(const struct request *request, const struct cgroup *cgroup,
			const char *path, struct err *e)
{
	SCOPED(pipeline) p = { 0 };

	if (!pipeline_begin(&p, KIND_TRIGGER, request, e))
		return false;
	describe_workload(&p.evidence, path);
	survey_counters(&p.evidence, NULL, cgroup);
	evidence_gap(&p.evidence, GAP_VICTIM,
		     "the kernel's log does not name it, or only root on the host may read that");
	return pipeline_decide(&p, false, e) && finish(&p, e);
}
