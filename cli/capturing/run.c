#include "collector/entry/run.h"

#include <sys/wait.h>

#include "capture/trace/job.h"
#include "cli/capturing/common.h"
#include "cli/commands.h"

enum { EXIT_BY_SIGNAL = 128 };

bool cmd_run(struct invocation *in, struct err *e)
{
	SCOPED(capturing) c = { 0 };
	struct run_outcome outcome;

	if (!in->tail[0])
		return err_set(e, ERR_USAGE, "name a command: 'inquest run -- COMMAND...'");
	if (!capturing_begin(&c, in, e))
		return false;
	if (c.leaves_stdout)
		return err_set(e, ERR_USAGE, "standard output is the command's; give -o a file");
	c.leaves_stdout = true;
	const bool has_run = run_command(&c.request, in->tail, &outcome, e);
	in->exit_status = WIFSIGNALED(outcome.status) ? EXIT_BY_SIGNAL + WTERMSIG(outcome.status)
						      : WEXITSTATUS(outcome.status);
	if (!has_run)
		return false;
	c.lacks_a_core = c.requires_core && outcome.lacks_a_core;
	if (c.lacks_a_core)
		in->exit_status = 0;
	else
		job_pass_on_interrupt(outcome.status);
	return capturing_end(&c, e);
}
