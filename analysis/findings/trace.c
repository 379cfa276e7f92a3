/* The single longest delays in a trace, which totals hide. */
#include "analysis/findings/findings.h"

#include "analysis/stack/frame_text.h"
#include "base/data/units.h"

#define SLOW_CALL (100 * MILLISECOND)
#define LONG_WAIT (50 * MILLISECOND)

static void find_slow_call(json_t *evidence)
{
	json_t *call = json_array_get(json_at(evidence, "trace/slowest_calls"), 0);
	const uint64_t ns = json_count_or(call, "duration_ns", 0);

	if (ns >= SLOW_CALL)
		json_object_update(
			finding_add(evidence, "slow-call",
				    "its arguments are in the memory part's trace/arguments; "
				    "'inquest timeline' shows what else went on meanwhile",
				    "one %s in thread %lu took %s",
				    json_text_or(call, "name", "call"),
				    json_count_or(call, "tid", 0), duration_phrase(ns).text),
			call);
}

static void find_long_wait(json_t *evidence)
{
	json_t *wait = json_array_get(json_at(evidence, "trace/longest_waits"), 0);
	const json_t *operation = json_array_get(json_at(evidence, "trace/operations"), 0);
	const uint64_t ns = json_count_or(wait, "duration_ns", 0);
	SCOPED(buf) more = { 0 };

	if (ns < LONG_WAIT)
		return;
	if (json_at(operation, "runnable_ns"))
		buf_printf(&more, "; such waits were %lu%% of the slowest operation",
			   percent_of(json_count_or(operation, "runnable_ns", 0),
				      json_count_or(operation, "duration_ns", 0)));
	json_object_update(
		finding_add(evidence, "cpu-wait",
			    "a quota stops a whole cgroup until its next period; without "
			    "throttling, see what else runs on its CPUs",
			    "thread %lu was ready to run, and had no CPU, for %s at a stretch%s",
			    json_count_or(wait, "tid", 0), duration_phrase(ns).text,
			    buf_text(&more)),
		wait);
}

void findings_of_trace(json_t *evidence)
{
	find_long_wait(evidence);
	find_slow_call(evidence);
}
