#include "collector/entry/import.h"

#include "cli/capturing/common.h"
#include "cli/commands.h"

bool cmd_import(struct invocation *in, struct err *e)
{
	const struct import_options options = { operand(in, 0), option_text(in, OPT_EXE),
						option_text(in, OPT_SYSROOT) };
	SCOPED(capturing) c = { 0 };

	if (!capturing_begin(&c, in, e))
		return false;
	c.request.progress = progress_bar_open(&in->bar);
	/* A signal may simply end us: the core is still there, and a draft has no name. */
	return import_core(&c.request, options, e) && capturing_end(&c, e);
}
