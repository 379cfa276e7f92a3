#include "collector/pipeline/hooks.h"

#include <ctype.h>

#include "base/data/json.h"
#include "base/data/text.h"
#include "base/sys/clock.h"
#include "base/sys/command.h"
#include "bundle/evidence/schema.h"
#include "capture/logs/logs.h"

#define OUTPUT_MAX (1 * MIB)
#define ATTACH_TIMEOUT (5 * SECOND)
#define ANNOUNCE_TIMEOUT (30 * SECOND)

static bool add_variable(struct strings *variables, const struct buf *variable, struct err *e)
{
	return buf_check(variable, e) && strings_add(variables, buf_span(variable), e);
}

bool hooks_add_variables(struct strings *variables, json_t *object, struct err *e)
{
	const char *key = NULL;
	json_t *value = NULL;

	json_object_foreach(object, key, value) {
		SCOPED(buf) variable = { 0 };
		buf_add_text(&variable, "INQUEST_");
		for (const char *at = key; *at; at++)
			buf_add_byte(&variable, (uint8_t)toupper(*at));
		buf_add_byte(&variable, '=');
		text_decode(&variable, span_of(json_string_value(value)));
		if (json_is_integer(value))
			buf_printf(&variable, "%lld", json_integer_value(value));
		if (json_is_boolean(value))
			buf_add_text(&variable, json_is_true(value) ? "yes" : "no");
		if (!json_is_array(value) && !add_variable(variables, &variable, e))
			return false;
	}
	return true;
}

void hooks_attach(const struct strings *commands, const struct label *label, uint64_t deadline,
		  struct evidence *ev)
{
	SCOPED(strings) variables = { 0 };
	json_auto_t *json = NULL;
	struct err e;

	if (commands->len > 0 && !((shape_write(&label_shape, label, &json) || err_memory(&e)) &&
				   hooks_add_variables(&variables, json, &e))) {
		evidence_gap(ev, GAP_ATTACH, "%s", e.text);
		return;
	}
	for (size_t i = 0; i < commands->len && !interrupt_pending(); i++) {
		const char *command = commands->items[i];
		SCOPED(buf) output = { 0 };
		/* A command's arguments may hold a credential, so triage gets only its program. */
		const struct path program =
			path_format("%.*s", (int)strcspn(command, " \t"), command);
		if (!command_run(command, &variables, OUTPUT_MAX,
				 MIN(deadline_in(ATTACH_TIMEOUT), deadline), &output, &e))
			evidence_gap(ev, GAP_ATTACH, "%s: %s", program.text, e.text);
		logs_add(ev, phrase_format("attach-%zu", i + 1).text, program.text,
			 buf_span(&output));
	}
}

static bool add_json(struct strings *variables, const char *name, const json_t *json, struct err *e)
{
	SCOPED(buf) whole = { 0 };

	buf_printf(&whole, "%s=", name);
	json_format(&whole, json, JSON_COMPACT | JSON_ENSURE_ASCII);
	buf_truncate(&whole, span_trim(buf_span(&whole)).len);
	return add_variable(variables, &whole, e);
}

void hooks_announce(const char *command, const json_t *label, json_t *event,
		    const struct request *r)
{
	SCOPED(strings) variables = { 0 };
	SCOPED(buf) output = { 0 };
	struct err e;

	if (hooks_add_variables(&variables, event, &e) &&
	    add_json(&variables, "INQUEST_LABEL", label, &e) &&
	    add_json(&variables, "INQUEST_EVENT", event, &e) &&
	    command_run(command, &variables, OUTPUT_MAX, deadline_in(ANNOUNCE_TIMEOUT), &output,
			&e))
		return;
	struct span lines = span_trim(buf_span(&output));
	const struct span last = span_cut_last(&lines, '\n');
	request_notify(r, "on-capture: %s%s%.*s", e.text, last.len > 0 ? ": " : "",
		       SPAN_ARG_SHORT(last));
}
