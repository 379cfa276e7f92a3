/* Why the process died. */
#include <signal.h>

#include "analysis/findings/add.h"
#include "analysis/findings/crash.h"
#include "analysis/findings/finders.h"
#include "analysis/stack/activity.h"
#include "analysis/stack/frame_text.h"
#include "analysis/stack/own_frames.h"

static void add_killed_by_signal(struct evidence *ev)
{
	const struct signal_info *signal = &ev->signal;
	const struct figures figures = { .signal = signal->fatal.name,
					 .sender_pid = signal->sender_pid,
					 .sender_uid = signal->sender_uid,
					 .sender_name = signal->sender_name };
	SCOPED(buf) sender = { 0 };

	if (signal->sender_pid.value == 0)
		buf_add_text(&sender, "a process outside its PID namespace");
	else if (signal->sender_name)
		buf_printf(&sender, "%s (pid %lu)", signal->sender_name, signal->sender_pid.value);
	else
		buf_printf(&sender, "pid %lu", signal->sender_pid.value);
	finding_add(ev, FINDING_KILLED_BY_SIGNAL, &figures,
		    "ask why it was sent: a watchdog or a health check does this to a process that "
		    "seems stuck, and the stacks show where",
		    "%s was sent to it by %s, with uid %lu",
		    text_or(signal->fatal.name, "a signal"), buf_text(&sender),
		    number_or(signal->sender_uid, 0));
}

/* The kernel sends this one in the process's own name. */
static bool is_of_limit(const struct evidence *ev, const struct crash *c)
{
	return crash_is_signal(c, SIGXFSZ) && ev->signal.code.value == SI_USER &&
	       ev->signal.sender_pid.value == process_inner_pid(&ev->process);
}

void find_cause_of_death(struct evidence *ev)
{
	const struct signal_info *signal = &ev->signal;
	const struct fault *fault = signal_first_fault(signal);
	const struct frames *frames = crash_frames(ev);
	const struct frame *own = frame_at(frames, crash_first_own(ev));
	const bool was_sent = fault == &signal->fatal && number_is_finite(signal->sender_pid);
	SCOPED(buf) place = { 0 };

	/* Without its siginfo, a fault cannot be told from a signal that was sent. */
	if (!signal->code.is_known && !ev->exit.status.is_known)
		return;
	if (own && (own->module || own->function))
		frame_text(&place, own, FRAME_BRIEF);
	const struct crash c = { fault,
				 frames,
				 buf_text(&place),
				 { .signal = fault->name,
				   .address = fault->address,
				   .tid = signal->tid,
				   .status = ev->exit.status } };
	/* V8 ends by a trap where others abort. */
	const bool is_deliberate = stack_has_function(frames, "v8::base::OS::Abort");
	if (was_sent && signal->sender_pid.value != process_inner_pid(&ev->process))
		add_killed_by_signal(ev);
	else if ((!was_sent || is_of_limit(ev, &c)) && !is_deliberate && explain_fault(ev, &c))
		return;
	else if (crash_is_signal(&c, SIGABRT) || is_deliberate || ev->exit.status.is_known ||
		 ev->exception.language != LANGUAGE_NATIVE)
		explain_own_end(ev, &c);
	else
		finding_add(ev, FINDING_KILLED_BY_SIGNAL, &c.figures,
			    was_sent ? "see the frames beneath the call that raised it"
				     : "the stacks show where it was at that moment",
			    "%s was sent to it by %s", text_or(fault->name, "a signal"),
			    was_sent ? "itself" : "the kernel, as for a key on its terminal");
}
