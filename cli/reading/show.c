#include "analysis/summary/summary.h"
#include "cli/commands.h"
#include "cli/reading/common.h"
#include "cli/terminal.h"

/* A word that a shell reads back as it is. */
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

static void say_next(const struct reading *r, const struct invocation *in, const json_t *evidence)
{
	const char *name = operand(in, 0);
	const bool was_path = name && (strcmp(name, r->path.text) == 0 || remote_is_meant(name));
	const bool has_core = bundle_part_entry(&r->bundle, PART_MEMORY) &&
			      !json_text_is(evidence, "capture/core", "none");
	SCOPED(buf) words = { 0 };

	if (strcmp(r->path.text, "-") == 0)
		return;

	add_quoted(&words, "",
		   was_path ? without_secrets(name)
			    : path_format("%.*s", BUNDLE_SHORT_ID_LEN, reading_id(r)).text);
	if (has_option(in, OPT_STORE) && !was_path)
		add_quoted(&words, " --store ", option_text(in, OPT_STORE));
	if (has_option(in, OPT_FROM) && !was_path)
		add_quoted(&words, " --from ", without_secrets(option_text(in, OPT_FROM)));
	VEC_EACH(identity, &in->values[OPT_IDENTITY])
		add_quoted(&words, " -i ", *identity);
	say_row("Next", "inquest stack %s", buf_text(&words));
	if (has_core && keyring_may_open(&r->keys, &r->bundle, PART_MEMORY))
		say_row("", "inquest debug %s", buf_text(&words));
	else if (has_core)
		say_row("",
			"for the core, ask a reader of its memory; 'inquest verify' lists them");
}

/* Of a bundle that is a label alone, that is all the evidence there is. */
static json_t *evidence_of_label(const struct reading *r)
{
	static const char *const copied[][3] = { { "", "format", "format" },
						 { "", "id", "id" },
						 { "", "kind", "kind" },
						 { "", "fingerprint", "fingerprint" },
						 { "time", "wall", "time" },
						 { "host", "hostname", "hostname" },
						 { "process", "comm", "program" },
						 { "process", "exe", "exe" },
						 { "process", "pid", "pid" },
						 { "process", "uid", "uid" },
						 { "process", "unit", "unit" },
						 { "signal", "name", "signal" },
						 { "capture", "core", "core" },
						 { "capture", "degraded", "degraded" },
						 { "capture", "incident", "incident" } };
	const json_t *label = r->bundle.label.json;
	json_t *evidence = json_object();

	ARRAY_EACH(key, copied)
		if (json_at(label, (*key)[2]))
			json_put_from_as(*(*key)[0] ? json_child(evidence, (*key)[0]) : evidence,
					 (*key)[1], label, (*key)[2]);
	json_t *gap = json_append_object(json_list(evidence, "gaps"));
	json_put_text(gap, "what", "core");
	json_put(gap, "why",
		 json_sprintf(
			 "only the label was kept (%s); 'inquest doctor' on that host says more",
			 json_text_or(label, "degraded", "?")));
	json_list(evidence, "findings");
	json_put(evidence, "bundle", reading_describe(r));
	return evidence;
}

bool cmd_show(struct invocation *in, struct err *e)
{
	SCOPED(reading) r = { 0 };
	json_auto_t *evidence = NULL;

	if (!reading_begin(&r, in, operand(in, 0), e))
		return false;
	const bool is_label = !json_at(r.bundle.label.json, "parts/triage");
	if (is_label)
		evidence = evidence_of_label(&r);
	else if (!reading_analyse(&r, in, &evidence, e))
		return false;
	if (has_option(in, OPT_JSON)) {
		say_json(evidence);
		return true;
	}
	json_auto_t *rows = summary_rows(evidence);
	JSON_EACH(row, rows)
		say_row(json_text_or(row, "label", ""), "%s", json_text_or(row, "text", ""));
	if (!is_label)
		say_next(&r, in, evidence);
	return true;
}
