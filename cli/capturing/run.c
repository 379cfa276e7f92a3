#include "collector/entry/run.h"

#include "cli/capturing/common.h"
#include "cli/commands.h"

bool cmd_run(struct invocation *in, struct err *e)
{
	SCOPED(capturing) c = { 0 };
	size_t lost = 0;

	if (!in->tail[0])
		return err_set(e, ERR_USAGE, "name a command: 'inquest run -- COMMAND...'");
	if (!capturing_begin(&c, in, e))
		return false;
	if (c.leaves_stdout)
		return err_set(e, ERR_USAGE, "standard output is the command's; give -o a file");
	c.leaves_stdout = true;
	if (!run_command(&c.request, in->tail, &in->exit_status, &lost, e))
		return false;
	c.lacks_a_core = c.lacks_a_core || (c.requires_core && lost > 0);
	in->exit_status = c.lacks_a_core ? 0 : in->exit_status;
	return capturing_end(&c, e);
}
