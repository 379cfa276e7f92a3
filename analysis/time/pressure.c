#include "analysis/time/pressure.h"

#include "analysis/time/shares.h"

/* A cgroup's own pressure says more about the process, unless that cgroup is the whole host. */
static enum pressure_scope narrowest_scope(const struct evidence *ev, enum resource resource)
{
	const bool is_root_cgroup = !ev->cgroup.events.populated.is_known;

	return pressure_is_known(&ev->pressure.in[SCOPE_CGROUP].of[resource]) && !is_root_cgroup
		       ? SCOPE_CGROUP
		       : SCOPE_SYSTEM;
}

struct stall_share stall_share_of(const struct evidence *ev, enum resource resource)
{
	const enum pressure_scope scope = narrowest_scope(ev, resource);
	const uint64_t duration_ns = number_or(ev->interval.duration_ns, 0);
	const double average = ev->pressure.in[scope].of[resource].some.avg10.value;

	if (duration_ns == 0)
		return (struct stall_share){ scope, (uint64_t)MIN(MAX(average, 0), 100),
					     phrase_format("the last 10s or so") };
	return (struct stall_share){ scope, stalled_percent(&ev->interval, scope, resource).value,
				     duration_phrase(duration_ns) };
}
