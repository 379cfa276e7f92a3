#include "analysis/time/shares.h"

uint64_t percent_of(uint64_t part, uint64_t whole)
{
	if (whole == 0)
		return 0;
	return part >= whole ? 100 : (uint64_t)((double)part * 100 / (double)whole + 0.5);
}

uint64_t number_percent(struct number part, struct number whole)
{
	return percent_of(number_or(part, 0), number_or(whole, 0));
}

struct number host_idle_percent(const struct interval *interval)
{
	const struct cpu_time *time = &interval->host_cpu_time;
	const uint64_t idle_ns =
		number_or(time->ns[CPU_IDLE], 0) + number_or(time->ns[CPU_IOWAIT], 0);
	uint64_t total_ns = 0;

	ARRAY_EACH(ns, time->ns)
		total_ns += number_or(*ns, 0);
	return number_if(total_ns > 0, percent_of(idle_ns, total_ns));
}

struct number stalled_percent(const struct interval *interval, enum pressure_scope scope,
			      enum resource resource)
{
	const struct number us = interval->pressure.in[scope].of[resource].some.total_us;

	return number_if(number_is_finite(us),
			 percent_of(us.value * 1000, number_or(interval->duration_ns, 0)));
}

bool pressure_is_known(const struct resource_pressure *pressure)
{
	return pressure->some.avg10.is_known || pressure->some.total_us.is_known;
}

uint64_t thread_awake_ns(const struct thread_time *time)
{
	return number_or(time->grown.on_cpu_ns, 0) + number_or(time->grown.runnable_ns, 0);
}

bool thread_is_busy(const struct thread_time *time, const struct interval *interval)
{
	enum { BUSY_PERCENT = 85, ON_CPU_PERCENT_MIN = 3 };
	const uint64_t duration_ns = number_or(interval->duration_ns, 0);
	const uint64_t on_cpu_ns = number_or(time->grown.on_cpu_ns, 0);
	const uint64_t offered_ns =
		subtract_capped(duration_ns, number_or(time->grown.runnable_ns, 0));
	/* The kernel counts a wait for a CPU only when it ends, so a thread that never slept
	 * counts. */
	const bool never_slept = number_equal(time->grown.voluntary_switches, number_of(0)) &&
				 time->grown.forced_switches.value > 0;

	return percent_of(on_cpu_ns, duration_ns) >= ON_CPU_PERCENT_MIN &&
	       (never_slept || percent_of(on_cpu_ns, MAX(offered_ns, on_cpu_ns)) >= BUSY_PERCENT);
}
