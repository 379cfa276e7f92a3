#include "collector/hold/stop.h"

#include <sodium.h>

#include "base/sys/clock.h"

enum { REFUSALS_MAX = 5 };

void stop_hold_release(struct stop_hold *s)
{
	tracer_release(&s->tracer);
	*s = (struct stop_hold){ 0 };
}

/* Two snapshots that start together may each get some of the threads, and both be refused. */
static bool start_tracer(struct tracer *t, struct tracer_options options, struct err *e)
{
	const uint64_t give_up_at = deadline_in(MIN(options.max_pause_ns, MINUTE));

	for (unsigned refusals = 0; !tracer_start(t, options, e);) {
		if (e->code != EPERM)
			return false;
		const enum refusal refusal = stop_explain_refusal(options.target, e);
		if (refusal == REFUSAL_OTHER_TRACER ||
		    (refusal == REFUSAL_OWN_TRACER
			     ? deadline_passed(give_up_at) || interrupt_pending()
			     : ++refusals >= REFUSALS_MAX))
			return false;
		clock_sleep((5 + randombytes_uniform(20)) * MILLISECOND);
	}
	return true;
}

static bool is_stopped(void *context)
{
	const struct stop_hold *s = context;

	return tracer_holds(&s->tracer) && process_is_unchanged(s->process);
}

static uint64_t resume(void *context, struct err *warning)
{
	(void)warning;
	struct stop_hold *s = context;

	ignore_result(tracer_finish(&s->tracer, ERR_IGNORED));
	return s->tracer.held_ns;
}

bool stop_hold_begin(struct stop_hold *s, struct tracer_options options, struct hold *hold,
		     struct err *e)
{
	s->process = options.target;
	if (!start_tracer(&s->tracer, options, e)) {
		hold->held_ns = s->tracer.held_ns;
		return false;
	}
	hold_begin(hold, (struct hold_method){ is_stopped, resume, s, s->tracer.report.deadline,
					       .registers = &s->tracer.registers });
	return true;
}

bool stop_hold_await_registers(struct stop_hold *s, const struct hold *hold, struct err *e)
{
	return tracer_await_registers(&s->tracer, e) &&
	       (!hold_has_lapsed(hold) || hold_explain_lapse(hold, e));
}
