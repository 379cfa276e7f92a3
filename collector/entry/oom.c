#include "collector/entry/oom.h"

#include "capture/logs/kernel_log.h"
#include "capture/workload/workload.h"
#include "collector/pipeline/finish.h"
#include "collector/store/recorder.h"

bool oom_record(const struct request *request, const struct cgroup *cgroup, const char *cgroup_path,
		struct err *e)
{
	SCOPED(pipeline) p = { 0 };
	struct evidence *ev = &p.evidence;

	if (!pipeline_begin(&p, KIND_TRIGGER, request, e))
		return false;
	survey_counters(ev, NULL, cgroup);
	workload_describe(&ev->process, span_of(cgroup_path), &ev->arena);
	kernel_log_attach_oom(ev, cgroup_path);
	recorder_attach(request->home, ev);
	if (!pipeline_decide(&p, false, e))
		return false;
	evidence_gap(ev, GAP_CORE,
		     "there is none, since the kernel dumps no process that it kills for memory; a "
		     "watch on 'memory > 90%%' gets one in time");
	return pipeline_finish(&p, NULL, e);
}
