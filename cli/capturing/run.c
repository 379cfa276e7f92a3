#include "collector/entry/run.h"

#include <sys/wait.h>

#include "capture/trace/job.h"
#include "cli/capturing/common.h"
#include "cli/commands.h"

enum { EXIT_TIMED_OUT = 124, EXIT_BY_SIGNAL = 128 };

static bool parse_options(const struct invocation *in, struct run_options *out, struct err *e)
{
	static const char *const rules[] = {
		[ON_EXIT_CRASH] = "crash", [ON_EXIT_FAILURE] = "failure", [ON_EXIT_NEVER] = "never"
	};
	const char *rule = text_or(option_text(in, OPT_ON_EXIT), rules[ON_EXIT_CRASH]);

	*out = (struct run_options){ in->tail };
	if (has_option(in, OPT_TIMEOUT) &&
	    !duration_parse(span_of(option_text(in, OPT_TIMEOUT)), &out->timeout_ns, e))
		return err_about(e, "--timeout");
	for (; out->on_exit < ARRAY_LEN(rules); out->on_exit++)
		if (strcmp(rule, rules[out->on_exit]) == 0)
			return true;
	return err_set(e, ERR_USAGE, "--on-exit takes crash, failure or never, not '%s'", rule);
}

bool cmd_run(struct invocation *in, struct err *e)
{
	SCOPED(capturing) c = { 0 };
	struct run_options options;
	struct run_outcome outcome;

	if (!in->tail[0])
		return err_set(e, ERR_USAGE, "name a command: 'inquest run -- COMMAND...'");
	if (!parse_options(in, &options, e) || !capturing_begin(&c, in, e))
		return false;
	if (c.leaves_stdout)
		return err_set(e, ERR_USAGE, "standard output is the command's; give -o a file");
	c.leaves_stdout = c.runs_command = true;
	const bool has_run = run_command(&c.request, options, &outcome, e);
	in->exit_status = WIFSIGNALED(outcome.status) ? EXIT_BY_SIGNAL + WTERMSIG(outcome.status)
						      : WEXITSTATUS(outcome.status);
	if (!has_run)
		return false;
	if (outcome.has_timed_out) {
		in->exit_status = EXIT_TIMED_OUT;
		return true;
	}
	c.lacks_a_core = c.requires_core && outcome.lacks_a_core;
	if (c.lacks_a_core)
		in->exit_status = 0;
	else
		job_pass_on_interrupt(outcome.status);
	return capturing_end(&c, e);
}
