#include "analysis/time/chrome_trace.h"
#include "analysis/time/timeline_account.h"
#include "analyst/analyse.h"
#include "cli/commands.h"
#include "cli/reading/incident.h"
#include "cli/terminal.h"
#include "collector/store/output.h"

static bool add_bundle(struct reading *r, const struct invocation *in, void *context, struct err *e)
{
	struct timeline *t = context;
	SCOPED(evidence) ev = { 0 };
	SCOPED(time_spans) spans = { 0 };

	return analyse_bundle(r, &in->values[OPT_DEBUG_DIR], &ev, e) &&
	       reading_spans(r, &spans, e) &&
	       (timeline_add(t, &ev, &spans, e) || err_about(e, "%s", r->path.text));
}

static void tell_of_clocks(const struct timeline_account *account)
{
	if (account->clocks.len > 1)
		VEC_EACH(clock, &account->clocks)
			tell("the clock of %s (boot %.8s) is corrected by %+.6f s",
			     text_or(clock->hostname, "?"), text_or(clock->boot_id, "?"),
			     (double)clock->correction_ns.value / (double)SECOND);
	VEC_EACH(sentence, &account->unordered)
		tell("%s", *sentence);
}

static bool write_trace(const struct timeline *t, const char *path, struct err *e)
{
	SCOPED(output) out = { 0 };
	SCOPED(buf) text = { 0 };

	chrome_trace_format(&text, t);
	return buf_check(&text, e) && output_open_direct(&out, path, e) &&
	       io_write(output_fd(&out), buf_span(&text), e) && output_publish(&out, e);
}

bool cmd_timeline(struct invocation *in, struct err *e)
{
	SCOPED(timeline) t = { 0 };
	SCOPED(timeline_account) account = { 0 };

	if (has_option(in, OPT_JSON) && has_option(in, OPT_OUTPUT))
		return err_set(e, ERR_USAGE,
			       "--json prints the main events, and -o writes them all; choose one");
	if (!reading_each(in, add_bundle, &t, e) || !timeline_order(&t, e) ||
	    !timeline_describe_clocks(&t, &account, e) || !timeline_list_events(&t, &account, e))
		return false;
	if (has_option(in, OPT_JSON))
		return say_shaped(&timeline_account_shape, &account, e);
	tell_of_clocks(&account);
	if (has_option(in, OPT_OUTPUT))
		return write_trace(&t, option_text(in, OPT_OUTPUT), e);
	VEC_EACH(event, &account.events)
		say("%.26sZ  %s  %s[%lu]  %s", event->time, text_or(event->hostname, "?"),
		    text_or(event->program, "?"), number_or(event->pid, 0), event->text);
	return true;
}
