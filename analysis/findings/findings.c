#include "analysis/findings/findings.h"

#include "analysis/findings/finders.h"

/* The findings are listed in this order. */
// clang-format off
static void (*const finders[])(struct evidence *) = {
	find_cause_of_death,
	find_stopped_process,
	find_deadlocks,
	find_cpu_shortage,
	find_busy_thread,
	find_long_cpu_wait,
	find_slow_call,
	find_oom_kills,
	find_memory_limit,
	find_pressure,
	find_fd_limit,
	find_pid_limit,
	find_steady_growth,
	find_replaced_binaries,
};
// clang-format on

void findings_derive(struct evidence *ev)
{
	ev->findings = (__typeof__(ev->findings)){ .is_known = true };
	ARRAY_EACH(find, finders)
		(*find)(ev);
}
