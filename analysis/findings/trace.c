/* The single longest delays in a trace, which totals hide. */
#include "analysis/findings/add.h"
#include "analysis/findings/finders.h"
#include "analysis/time/shares.h"

#define SLOW_CALL (100 * MILLISECOND)
#define LONG_WAIT (50 * MILLISECOND)

/* NULL unless the longest episode took at least `min_ns`. */
static const struct episode *longest_of(const struct episodes *all, uint64_t min_ns)
{
	return all->len > 0 && all->items[0].duration_ns >= min_ns ? &all->items[0] : NULL;
}

static struct figures figures_of(const struct episode *episode)
{
	return (struct figures){ .tid = number_of(episode->tid),
				 .start_monotonic_ns = number_of(episode->start_monotonic_ns),
				 .duration_ns = number_of(episode->duration_ns),
				 .name = episode->name,
				 .error = episode->error,
				 .woken_by = episode->woken_by };
}

void find_slow_call(struct evidence *ev)
{
	const struct episode *call = longest_of(&ev->trace.slowest_calls, SLOW_CALL);

	if (!call)
		return;
	const struct figures figures = figures_of(call);
	finding_add(ev, FINDING_SLOW_CALL, &figures,
		    "its arguments are in the memory part's trace/arguments; 'inquest timeline' "
		    "shows what else went on meanwhile",
		    "one %s in thread %lu took %s", text_or(call->name, "call"), call->tid,
		    duration_phrase(call->duration_ns).text);
}

void find_long_cpu_wait(struct evidence *ev)
{
	const struct episode *wait = longest_of(&ev->trace.longest_waits, LONG_WAIT);
	const struct episode *operation = longest_of(&ev->trace.operations, 0);
	SCOPED(buf) effect = { 0 };

	if (!wait)
		return;
	if (operation && operation->time.runnable_ns.is_known)
		buf_printf(&effect, "; such waits were %lu%% of the slowest operation",
			   percent_of(operation->time.runnable_ns.value, operation->duration_ns));
	const struct figures figures = figures_of(wait);
	finding_add(ev, FINDING_CPU_WAIT, &figures,
		    "a quota stops a whole cgroup until its next period; without throttling, see "
		    "what else runs on its CPUs",
		    "thread %lu was ready to run, and had no CPU, for %s at a stretch%s", wait->tid,
		    duration_phrase(wait->duration_ns).text, buf_text(&effect));
}
