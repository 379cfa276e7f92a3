#include "analyst/debug/debugger.h"
#include "analyst/debug/session.h"
#include "cli/commands.h"
#include "cli/reading/common.h"
#include "cli/terminal.h"

bool cmd_debug(struct invocation *in, struct err *e)
{
	const struct debug_request request = {
		.program = option_text(in, OPT_DEBUGGER),
		.scratch_parent = option_text(in, OPT_SCRATCH),
		.debug_dirs = &in->values[OPT_DEBUG_DIR],
		.arguments = in->tail,
		.warn = tell,
	};
	SCOPED(reading) r = { 0 };
	int wait_status = 0;

	if ((request.program && !debugger_check(request.program, e)) ||
	    !reading_begin(&r, in, operand(in, 0), e) ||
	    !debug_session_run(&r, &request, &wait_status, e))
		return false;
	in->exit_status = wait_status != 0;
	return true;
}
