#include "collector/host/doctor.h"

#include "cli/commands.h"
#include "cli/terminal.h"
#include "collector/config/config.h"
#include "collector/host/explain.h"
#include "collector/target.h"

static void say_readers(const char *label, const struct texts *keys, const char *if_none,
			const struct config *c)
{
	VEC_EACH(key, keys) {
		SCOPED(buf) text = { 0 };
		config_describe_reader(&text, c, *key);
		say_row(key == keys->items ? label : "", "%s", buf_text(&text));
	}
	if (keys->len == 0)
		say_row(label, "%s", if_none);
}

static void say_explanation(const struct explanation *x, const struct config *c)
{
	const struct process_info *p = &x->process;

	say_row("Process", "%s (pid %lu, uid %lu), %s", text_or(p->comm, "?"), p->pid.value,
		p->uid.value, text_or(p->exe, "?"));
	say_row("", "cgroup %s%s%s", text_or(p->cgroup, "?"), p->unit ? ", unit " : "",
		text_or(p->unit, ""));
	say_row("Rule", "%s", text_or(x->rule, "none, so it gets the default readers"));
	if (x->rule_withheld)
		say_row("", "but it gets the default readers, since %s", x->rule_withheld);
	VEC_EACH(line, &x->why)
		say_row(line == x->why.items ? "Why" : "", "%s", *line);
	if (x->why.len == 0)
		say_row("Why", "the config has no rules");
	say_readers("Full", &x->full, "nobody", c);
	say_readers("Triage", &x->triage, "nobody else", c);
}

static bool explain(struct invocation *in, struct err *e)
{
	SCOPED(evidence) ev = { 0 };
	SCOPED(config) config = { 0 };
	struct explanation explanation;
	pid_t pid = 0;

	if (has_option(in, OPT_TEST))
		return err_set(e, ERR_USAGE, "--test crashes a child of ours, and takes no PID");
	if (!target_find(TARGET_NAME, operand(in, 0), &pid, &in->candidates, e) ||
	    !explain_readers(&in->home, pid, &ev, &explanation, e))
		return false;
	if (has_option(in, OPT_JSON))
		return say_shaped(&explanation_shape, &explanation, e);
	if (!config_load(&config, &in->home, e))
		return false;
	say_explanation(&explanation, &config);
	return true;
}

bool cmd_doctor(struct invocation *in, struct err *e)
{
	SCOPED(arena) arena = { 0 };

	if (operand(in, 0))
		return explain(in, e);
	const struct checks checks = doctor_examine(&in->home, has_option(in, OPT_TEST), &arena);
	if (!arena_check(&arena, e))
		return false;
	VEC_EACH(check, &checks) {
		if (!has_option(in, OPT_JSON))
			say_row(NAME_OR(check_status, check->status, "?"), "%s: %s", check->name,
				text_or(check->text, ""));
		in->exit_status = in->exit_status || check->status == CHECK_FAIL;
	}
	return !has_option(in, OPT_JSON) || say_shaped(&checks_shape, &checks, e);
}
