#include "analysis/summary/incident.h"
#include "analysis/summary/summary.h"
#include "analyst/analyse.h"
#include "bundle/evidence/schema.h"
#include "cli/commands.h"
#include "cli/reading/incident.h"
#include "cli/terminal.h"

/* Adds `word`, quoted for a shell if need be. */
static void add_quoted(struct buf *out, const char *before, const char *word)
{
	const bool is_plain =
		span_only(span_of(word),
			  "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789/._+:-");

	buf_printf(out, "%s%s", before, is_plain ? "" : "'");
	for (const char *at = word; *at; at++)
		buf_add(out, *at == '\'' ? span_of("'\\''") : SPAN(at, 1));
	buf_add_text(out, is_plain ? "" : "'");
}

/* People paste this screen into tickets, and a connection string may hold a credential. */
static const char *without_secrets(const char *path)
{
	return remote_has_parameters(path) ? "REMOTE" : path;
}

/* Suggests the next commands, with the arguments that find this bundle and its keys again. */
static void say_next(const struct reading *r, const struct invocation *in,
		     const struct evidence *ev)
{
	const char *name = operand(in, 0);
	const bool was_path = name && (strcmp(name, r->path.text) == 0 || remote_is_meant(name));
	const bool has_core =
		bundle_part_entry(&r->bundle, PART_MEMORY) && ev->capture.core != CORE_IS_ABSENT;
	SCOPED(buf) words = { 0 };

	if (strcmp(r->path.text, "-") == 0)
		return;

	if (was_path || !bundle_has_label(&r->bundle))
		add_quoted(&words, "", without_secrets(was_path ? name : r->path.text));
	else
		add_quoted(&words, "",
			   phrase_format("%.*s", BUNDLE_SHORT_ID_LEN, reading_id(r)).text);
	if (reading_is_damaged(r))
		buf_add_text(&words, " --salvage");
	if (has_option(in, OPT_STORE) && !was_path)
		add_quoted(&words, " --store ", option_text(in, OPT_STORE));
	if (has_option(in, OPT_FROM) && !was_path)
		add_quoted(&words, " --from ", without_secrets(option_text(in, OPT_FROM)));
	VEC_EACH(identity, &in->values[OPT_IDENTITY])
		add_quoted(&words, " -i ", *identity);
	say_row("Next", "inquest stack %s", buf_text(&words));
	if (reading_is_damaged(r) ? part_find(&r->parts[PART_MEMORY], "core") != NULL
				  : has_core && keyring_may_open(&r->keys, &r->bundle, PART_MEMORY))
		say_row("", "inquest debug %s", buf_text(&words));
	else if (has_core && !reading_is_damaged(r))
		say_row("",
			"for the core, ask a reader of its memory; 'inquest verify' lists them");
}

static bool show_incident(struct invocation *in, struct err *e)
{
	SCOPED(incident) incident = { 0 };
	SCOPED(summary) summary = { 0 };

	if (!incident_read(in, &incident, e))
		return false;
	if (has_option(in, OPT_JSON)) {
		json_auto_t *json = incident_json(&incident);
		if (json)
			say_json(json);
		return json || err_memory(e);
	}
	if (!summary_of_incident(&incident, &summary, e))
		return false;
	VEC_EACH(row, &summary.rows)
		say_row(row->label, "%s", row->text);
	return true;
}

bool cmd_show(struct invocation *in, struct err *e)
{
	SCOPED(reading) r = { 0 };
	SCOPED(evidence) ev = { 0 };
	SCOPED(summary) summary = { 0 };

	if (has_option(in, OPT_INCIDENT))
		return show_incident(in, e);
	if (!reading_begin(&r, in, operand(in, 0), e))
		return false;
	r.wants_data = !has_option(in, OPT_JSON) || has_option(in, OPT_DATA);
	const bool is_label_only =
		reading_has_lost_evidence(&r) ||
		(bundle_has_label(&r.bundle) && !label_part(&r.bundle.label.says, PART_TRIAGE));
	if (is_label_only ? !analyse_label(&r, &ev, e)
			  : !analyse_bundle(&r, &in->values[OPT_DEBUG_DIR], &ev, e))
		return false;
	reading_audit(&r, "show");
	if (has_option(in, OPT_JSON))
		return say_shaped(&evidence_shape, &ev, e);
	if (is_label_only && !bundle_has_label(&r.bundle))
		return err_set(e, ERR_DAMAGED,
			       "%s: neither its label nor its evidence is left to show; "
			       "'inquest open --salvage' extracts what is",
			       r.path.text);
	if (!summary_make(&ev, &summary, e))
		return false;
	VEC_EACH(row, &summary.rows)
		say_row(row->label, "%s", row->text);
	if (!is_label_only)
		say_next(&r, in, &ev);
	return true;
}
