#include "collector/host/doctor.h"

#include "cli/commands.h"
#include "cli/terminal.h"
#include "collector/target.h"

static void say_list(const char *label, const json_t *lines, const char *if_none)
{
	for (size_t i = 0; i < json_array_size(lines); i++)
		say_row(i == 0 ? label : "", "%s", json_string_value(json_array_get(lines, i)));
	if (json_array_size(lines) == 0)
		say_row(label, "%s", if_none);
}

static void say_explanation(const json_t *answer)
{
	const json_t *process = json_at(answer, "process");

	say_row("Process", "%s (pid %lu, uid %lu), %s", json_text_or(process, "comm", "?"),
		json_count_or(process, "pid", 0), json_count_or(process, "uid", 0),
		json_text_or(process, "exe", "?"));
	say_row("", "cgroup %s%s%s", json_text_or(process, "cgroup", "?"),
		json_text(process, "unit") ? ", unit " : "", json_text_or(process, "unit", ""));
	say_row("Rule", "%s", json_text_or(answer, "rule", "none, so it gets the default readers"));
	if (json_text(answer, "rule_withheld"))
		say_row("", "but it gets the default readers, since %s",
			json_text(answer, "rule_withheld"));
	say_list("Why", json_at(answer, "why"), "the config has no rules");
	say_list("Full", json_at(answer, "full"), "nobody");
	say_list("Triage", json_at(answer, "triage"), "nobody else");
}

static bool explain(struct invocation *in, struct err *e)
{
	json_auto_t *answer = NULL;
	pid_t pid = 0;

	if (has_option(in, OPT_TEST))
		return err_set(e, ERR_USAGE, "--test crashes a child of ours, and takes no PID");
	if (!target_find(TARGET_NAME, operand(in, 0), &pid, &in->candidates, e) ||
	    !doctor_explain(&in->home, pid, &answer, e))
		return false;
	(has_option(in, OPT_JSON) ? say_json : say_explanation)(answer);
	return true;
}

bool cmd_doctor(struct invocation *in, struct err *e)
{
	if (operand(in, 0))
		return explain(in, e);
	json_auto_t *checks = doctor_examine(&in->home, has_option(in, OPT_TEST));
	if (has_option(in, OPT_JSON))
		say_json(checks);
	JSON_EACH(check, checks) {
		if (!has_option(in, OPT_JSON))
			say_row(json_text_or(check, "status", "?"), "%s: %s",
				json_text_or(check, "check", "?"), json_text_or(check, "text", ""));
		in->exit_status = in->exit_status || json_text_is(check, "status", "fail");
	}
	return json_array_size(checks) > 0 || err_memory(e);
}
