#include "analysis/findings/findings.h"

#include "analysis/findings/finders.h"

// clang-format off
static void (*const finders[])(struct evidence *) = {
	find_cause_of_death,
	find_stopped_process,
	find_waits,
	find_blocked_thread,
	find_unaccepted_connections,
	find_garbage_collection,
	find_busy_thread,
	find_cpu_shortage,
	find_long_cpu_wait,
	find_slow_call,
	find_oom_kills,
	find_memory_limit,
	find_pressure,
	find_fd_limit,
	find_pid_limit,
	find_task_growth,
	find_thread_growth,
	find_fd_growth,
	find_memory_growth,
	find_steady_growth,
	find_replaced_binaries,
};

/* Each of these can bring about those after it. The cause of a death comes before all. */
static const enum finding_id causes_first[] = {
	FINDING_STOPPED,
	FINDING_DEADLOCK,
	FINDING_ABANDONED_LOCK,
	FINDING_STOPPED_HOLDER,
	FINDING_OOM_KILL,
	FINDING_GC_BOUND,
	FINDING_TASK_GROWTH,
	FINDING_LOCK_WAIT,
	FINDING_FULL_PIPE,
	FINDING_SILENT_PEER,
	FINDING_CPU_THROTTLED,
	FINDING_CPU_BOUND,
	FINDING_FD_EXHAUSTION,
	FINDING_PID_LIMIT,
	FINDING_NEAR_MEMORY_LIMIT,
	FINDING_MEMORY_PRESSURE,
	FINDING_IO_PRESSURE,
	FINDING_BLOCKED_IN_KERNEL,
	FINDING_THREAD_GROWTH,
	FINDING_FD_GROWTH,
	FINDING_MEMORY_GROWTH,
	FINDING_STEADY_GROWTH,
	FINDING_CPU_STARVED,
	FINDING_CPU_WAIT,
	FINDING_SLOW_CALL,
	FINDING_NOT_ACCEPTING,
	FINDING_BINARY_REPLACED,
};
// clang-format on

static size_t rank_of(enum finding_id id)
{
	for (size_t n = 0; n < ARRAY_LEN(causes_first); n++)
		if (causes_first[n] == id)
			return n + 1;
	return 0;
}

/* Findings of one rank keep their order. */
void findings_rank(struct evidence *ev)
{
	struct finding *all = ev->findings.items;

	for (size_t sorted = 1; sorted < ev->findings.len; sorted++)
		for (size_t n = sorted; n > 0 && rank_of(all[n].id) < rank_of(all[n - 1].id); n--) {
			const struct finding later = all[n - 1];
			all[n - 1] = all[n];
			all[n] = later;
		}
}

void findings_derive(struct evidence *ev)
{
	ev->findings = (__typeof__(ev->findings)){ .is_known = true };
	ARRAY_EACH(find, finders)
		(*find)(ev);
	findings_rank(ev);
}
