#include "analyst/stored_logs.h"
#include "cli/commands.h"
#include "cli/reading/common.h"
#include "cli/terminal.h"
#include "collector/audit.h"

static void say_lines(struct span text)
{
	while (text.len > 0) {
		struct span rest = span_cut(&text, '\n');
		span_chop(&rest, "\r");
		say_with_tabs(rest);
	}
}

bool cmd_logs(struct invocation *in, struct err *e)
{
	SCOPED(reading) r = { 0 };
	SCOPED(evidence) ev = { 0 };

	if (!reading_begin(&r, in, operand(in, 0), e) || !reading_evidence(&r, &ev, e))
		return false;
	if (ev.attachments.len == 0)
		return err_set(
			e, ENOENT,
			"%s has no logs: the process wrote nothing to a file, the journal or a "
			"container's log, or no memory was kept",
			r.path.text);
	VEC_EACH(log, &ev.attachments) {
		SCOPED(buf) text = { 0 };
		if (!stored_log_read(&r, log, &text, e))
			return false;
		if (ev.attachments.len > 1)
			say("==> %s: %s <==", text_or(log->file, "?"), text_or(log->source, "?"));
		say_lines(buf_span(&text));
	}
	audit_record("logs", reading_id(&r), r.path.text, "%zu files", ev.attachments.len);
	return true;
}
