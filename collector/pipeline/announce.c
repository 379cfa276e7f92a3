#include "collector/pipeline/announce.h"

#include "analysis/findings/findings.h"
#include "analysis/stack/frame_text.h"
#include "analysis/stack/own_frames.h"
#include "analysis/summary/title.h"
#include "analysis/time/profile.h"
#include "analysis/time/series.h"
#include "analysis/waits/edges.h"
#include "base/data/json.h"
#include "base/data/text.h"
#include "bundle/evidence/schema.h"
#include "collector/audit.h"
#include "collector/pipeline/hooks.h"

#define CAPTURE_MESSAGE_ID "7b0f6c1e5a3d4e29b8c4d1f0a96e2c53"
enum { FRAMES_TOLD = 5, TEXT_MAX = 1024 };

/* Each value is one line, and inert. */
static void put_line(json_t *object, const char *key, struct span text)
{
	SCOPED(buf) line = { 0 };

	text_printable(&line, span_slice(text, 0, TEXT_MAX));
	json_put_text(object, key, buf_text(&line));
}

static void put_frames(json_t *object, const struct evidence *ev)
{
	const struct frames *frames = crash_frames(ev);
	const size_t first = crash_first_own(ev);
	SCOPED(buf) text = { 0 };

	for (size_t n = first; evidence_has_death(ev) && n < MIN(frames->len, first + FRAMES_TOLD);
	     n++) {
		buf_add_text(&text, n > first ? " < " : "");
		frame_text(&text, &frames->items[n], FRAME_BRIEF);
	}
	put_line(object, "frames", buf_span(&text));
}

static void put_findings(json_t *object, struct evidence *ev)
{
	SCOPED(buf) title = { 0 };

	ev->exception.message = NULL;
	ev->last_lines.len = 0;
	profile_summarise(ev);
	series_summarise(ev);
	waits_complete(ev);
	findings_derive(ev);
	title_text(&title, ev);
	put_line(object, "title", buf_span(&title));
	if (ev->findings.len > 0) {
		json_put_text(object, "finding",
			      NAME_OR(finding_id, ev->findings.items[0].id, NULL));
		put_line(object, "summary", span_of(ev->findings.items[0].summary));
	}
	put_frames(object, ev);
	put_line(object, "version", span_of(version_of(ev)));
}

static void tell_journal(const struct label *label, json_t *event)
{
	SCOPED(strings) fields = { 0 };
	SCOPED(buf) message = { 0 };

	buf_printf(&message, "MESSAGE=%s (pid %lu): %s", text_or(label->program, "?"),
		   label->pid.value, json_text_or(event, "title", "?"));
	if (hooks_add_variables(&fields, event, ERR_IGNORED) &&
	    strings_add(&fields, buf_span(&message), ERR_IGNORED) &&
	    strings_add(&fields, span_of("MESSAGE_ID=" CAPTURE_MESSAGE_ID), ERR_IGNORED))
		audit_to_journal(&fields);
}

void announce(struct announcement a, struct evidence *ev, const struct request *r)
{
	const bool goes_to_journal = a.goes_to_journal && audit_has_journal();
	json_auto_t *label = NULL;

	if (!a.command && !goes_to_journal)
		return;
	if (!shape_write(&label_shape, a.label, &label)) {
		request_notify(r, "it is not announced: out of memory");
		return;
	}
	json_auto_t *event = json_copy(label);
	json_put_text(event, "bundle", a.path);
	if (a.label->fingerprint)
		json_put_bool(event, "new", a.is_new);
	put_findings(event, ev);
	if (goes_to_journal)
		tell_journal(a.label, event);
	if (a.command)
		hooks_announce(a.command, label, event, r);
}
