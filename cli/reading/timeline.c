#include "analysis/time/timeline.h"

#include "base/data/units.h"
#include "cli/commands.h"
#include "cli/reading/common.h"
#include "cli/terminal.h"
#include "collector/store/output.h"

static bool add_bundle(struct timeline *t, struct reading *r, const struct invocation *in,
		       struct err *e)
{
	json_auto_t *evidence = NULL;
	SCOPED(time_spans) spans = { 0 };

	return reading_analyse(r, in, &evidence, e) && reading_spans(r, &spans, e) &&
	       (timeline_add(t, evidence, &spans, e) || err_about(e, "%s", r->path.text));
}

static bool add_bundles(struct timeline *t, struct invocation *in, struct err *e)
{
	SCOPED(keyring) keys = { 0 };

	for (size_t i = 0; i < in->operands.len; i++) {
		SCOPED(reading) r = { 0 };
		r.keys = TAKE(keys); /* they may have come from a pipe */
		const bool is_open = i == 0 ? reading_begin(&r, in, operand(in, i), e)
					    : reading_find(&r, in, operand(in, i), e);
		if (!is_open || !add_bundle(t, &r, in, e))
			return false;
		keys = TAKE(r.keys);
	}
	return true;
}

static void tell_account(const json_t *account)
{
	JSON_EACH(clock, json_array_size(json_at(account, "clocks")) > 1
				 ? json_at(account, "clocks")
				 : NULL)
		tell("the clock of %s (boot %.8s) is corrected by %+.6f s",
		     json_text_or(clock, "hostname", "?"), json_text_or(clock, "boot_id", "?"),
		     json_number_value(json_at(clock, "correction_ns")) / (double)SECOND);
	JSON_EACH(line, json_at(account, "unordered"))
		tell("%s", json_string_value(line));
}

static bool write_trace(const struct timeline *t, const char *path, struct err *e)
{
	SCOPED(output) out = { 0 };
	SCOPED(buf) text = { 0 };

	timeline_format(&text, t);
	return buf_check(&text, e) && output_open_direct(&out, path, e) &&
	       io_write(output_fd(&out), buf_span(&text), e) && output_publish(&out, e);
}

bool cmd_timeline(struct invocation *in, struct err *e)
{
	SCOPED(timeline) t = { 0 };

	if (has_option(in, OPT_JSON) && has_option(in, OPT_OUTPUT))
		return err_set(e, ERR_USAGE,
			       "--json prints the main events, and -o writes them all; choose one");
	if (!add_bundles(&t, in, e) || !timeline_order(&t, e))
		return false;
	json_auto_t *account = timeline_account(&t);
	if (has_option(in, OPT_JSON)) {
		json_put(account, "events", timeline_main_events(&t));
		say_json(account);
		return true;
	}
	tell_account(account);
	if (has_option(in, OPT_OUTPUT))
		return write_trace(&t, option_text(in, OPT_OUTPUT), e);
	json_auto_t *events = timeline_main_events(&t);
	JSON_EACH(event, events)
		say("%.26sZ  %s  %s[%lu]  %s", json_text_or(event, "time", "?"),
		    json_text_or(event, "hostname", "?"), json_text_or(event, "program", "?"),
		    json_count_or(event, "pid", 0), json_text_or(event, "text", ""));
	return true;
}
