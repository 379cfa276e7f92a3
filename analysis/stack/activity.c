#include "analysis/stack/activity.h"

#include "analysis/stack/own_frames.h"

static const struct activity {
	const char *name;
	const char *functions[8]; /* parts of their names */
} activities[] = {
	{ "garbage collection",
	  { "Heap::CollectGarbage", "ConcurrentMarking::", "gc_collect_main", "_PyGC_Collect",
	    "runtime.gcDrain", "runtime.gcAssistAlloc", "VM_GC_Operation", "::do_collection" } },
	{ "a regular expression",
	  { "RegExp", "sre_ucs", "sre_match", "java.util.regex.", "regexp.(*", "regexec", "pcre",
	    "std::__detail::_Executor" } },
	{ "JSON", { "JsonParser", "JsonStringifier", "scan_once", "encoding/json." } },
};

bool stack_has_function(const struct frames *frames, const char *part)
{
	VEC_EACH(frame, frames)
		if (span_has(span_of(frame->function), part))
			return true;
	return false;
}

const char *stack_activity(const struct frames *frames)
{
	struct frames above = *frames;

	above.len = frames_have_own(frames) ? frames_first_own(frames) : frames->len;
	ARRAY_EACH(activity, activities)
		ARRAY_EACH(function, activity->functions)
			if (*function && stack_has_function(&above, *function))
				return activity->name;
	return NULL;
}
