#include "collector/pipeline/hooks.h"

#include <ctype.h>

#include "base/sys/clock.h"
#include "base/sys/command.h"
#include "capture/logs/kernel_log.h"

#define OUTPUT_MAX (1 * MIB)
#define TIMEOUT (5 * SECOND)
#define ANNOUNCE_WITHIN (30 * SECOND)

/* INQUEST_PID and the like, for each plain value of the label. */
static bool make_variables(const struct job *j, struct strings *out, struct err *e)
{
	json_auto_t *label = job_label(j);
	const char *key = NULL;
	json_t *value = NULL;

	json_object_foreach(label, key, value) {
		SCOPED(buf) variable = { 0 };
		buf_add_text(&variable, "INQUEST_");
		for (const char *at = key; *at; at++)
			buf_add_byte(&variable, (uint8_t)toupper(*at));
		buf_add_byte(&variable, '=');
		json_get_bytes(label, key, &variable);
		if (json_is_integer(value))
			buf_printf(&variable, "%lu", json_count_or(label, key, 0));
		if (!json_is_array(value) &&
		    !(buf_check(&variable, e) && strings_add(out, buf_span(&variable), e)))
			return false;
	}
	return true;
}

static void run_commands(struct job *j)
{
	const struct strings *commands = &policy_get(&j->policy, SET_ATTACH)->texts;
	SCOPED(strings) variables = { 0 };
	struct err e;

	if (commands->len > 0 && !make_variables(j, &variables, &e))
		untyped_evidence_gap(&j->evidence, "attach", "%s", e.text);
	for (size_t i = 0; i < commands->len && variables.len > 0 && !interrupt_pending(); i++) {
		SCOPED(buf) output = { 0 };
		/* Its arguments may hold a credential, so triage hears only of its program. */
		const struct path program = path_format(
			"%.*s", (int)strcspn(commands->items[i], " \t"), commands->items[i]);
		if (!command_run(
			    commands->items[i], &variables, OUTPUT_MAX,
			    MIN(deadline_in(TIMEOUT), j->is_held ? j->hold.deadline : UNLIMITED),
			    &output, &e))
			untyped_evidence_gap(&j->evidence, "attach", "%s: %s", program.text, e.text);
		logs_add(&j->evidence, path_format("attach-%zu", i + 1).text, program.text,
			 buf_span(&output));
	}
}

void job_attach_logs(struct job *j)
{
	if (j->has_logs || j->logs.root <= 0)
		return;
	j->has_logs = true;
	modules_describe(&j->image.modules, &j->evidence);
	logs_attach(&j->logs, &j->evidence);
	kernel_log_attach(&j->evidence);
	run_commands(j);
}

void job_announce(struct job *j)
{
	const struct value *command = policy_get(&j->policy, SET_ON_CAPTURE);
	json_auto_t *label = job_label(j);
	SCOPED(strings) variables = { 0 };
	SCOPED(buf) text = { 0 };
	SCOPED(buf) output = { 0 };
	struct err e;

	if (!command->is_set)
		return;
	buf_add_text(&text, "INQUEST_LABEL=");
	json_format(&text, label, JSON_COMPACT | JSON_ENSURE_ASCII);
	if (make_variables(j, &variables, &e) && buf_check(&text, &e) &&
	    strings_add(&variables, span_trim(buf_span(&text)), &e) &&
	    strings_add(&variables,
			span_of(path_format("INQUEST_BUNDLE=%s", j->output.path.text).text), &e) &&
	    command_run(command->texts.items[0], &variables, OUTPUT_MAX,
			deadline_in(ANNOUNCE_WITHIN), &output, &e))
		return;
	struct span said = span_trim(buf_span(&output));
	const struct span last = span_cut_last(&said, '\n');
	j->request->notify(j->request->context,
			   path_format("on-capture: %s%s%.*s", e.text, last.len > 0 ? ": " : "",
				       SPAN_ARG_SHORT(last))
				   .text);
}
