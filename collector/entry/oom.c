#include "collector/entry/oom.h"

#include "capture/logs/kernel_log.h"
#include "capture/workload/workload.h"
#include "collector/store/recorder.h"

bool oom_record(const struct request *request, const struct cgroup *cgroup, const char *cgroup_path,
		struct err *e)
{
	SCOPED(job) j = { 0 };

	if (!job_begin(&j, "trigger", request, e))
		return false;
	survey_counters(&j.evidence, NULL, cgroup);
	workload_describe(json_child(j.evidence.json, "process"), span_of(cgroup_path));
	kernel_log_attach_oom(&j.evidence, cgroup_path);
	recorder_attach(request->home, j.evidence.json);
	if (!job_decide(&j, false, e))
		return false;
	untyped_evidence_gap(&j.evidence, "core",
		     "there is none, since the kernel dumps no process that it kills for memory; a "
		     "watch on 'memory > 90%%' gets one in time");
	return job_finish(&j, e);
}
