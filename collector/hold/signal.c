#include "collector/hold/signal.h"

#include "base/sys/clock.h"
#include "capture/trace/registers.h"

/* A thread that takes longer to stop is stuck in the kernel. */
#define STUCK_AFTER (1 * SECOND)

static uint64_t deliver(void *context, struct err *warning)
{
	(void)warning;
	struct signal_hold *s = context;
	const uint64_t held = clock_now() - s->stopped_at;

	if (!s->is_let_go)
		follow_deliver(s->follow, &s->signal);
	s->is_let_go = true;
	return held;
}

void signal_hold_release(struct signal_hold *s)
{
	deliver(s, ERR_IGNORED);
	buf_release(&s->registers);
	stop_release(&s->stop);
	process_release(&s->process);
}

bool signal_hold_stop(struct signal_hold *s, struct err *e)
{
	s->stop.borrowed = s->signal.stopped_tid;
	if (!process_open(&s->process, s->signal.tid, e) ||
	    !stop_all(&s->stop, &s->process, deadline_in(STUCK_AFTER), e))
		return false;
	fatal_signal_add_call(&s->signal);
	registers_read_all(&s->stop, s->signal.tid, &s->registers);
	return true;
}

static bool is_there(void *context)
{
	const struct signal_hold *s = context;

	return process_is_unchanged(&s->process);
}

bool signal_hold_begin(struct signal_hold *s, struct hold *hold, struct err *e)
{
	hold_begin(hold,
		   (struct hold_method){
			   is_there, deliver, s, add_capped(s->stopped_at, hold->limit.ns),
			   .registers = &s->registers,
			   .siginfo = SPAN(&s->signal.info,
					   s->signal.exit_status == 0 ? sizeof s->signal.info : 0),
			   .has_final_map = true });
	return buf_check(&s->registers, e);
}
