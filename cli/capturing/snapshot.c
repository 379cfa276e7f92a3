#include "collector/entry/snapshot.h"

#include "base/sys/clock.h"
#include "cli/capturing/common.h"
#include "cli/commands.h"
#include "collector/target.h"

bool cmd_snapshot(struct invocation *in, struct err *e)
{
	const enum target_kind kind = has_option(in, OPT_UNIT)	      ? TARGET_UNIT
				      : has_option(in, OPT_CONTAINER) ? TARGET_CONTAINER
								      : TARGET_NAME;
	const char *target =
		kind == TARGET_NAME
			? operand(in, 0)
			: option_text(in, kind == TARGET_UNIT ? OPT_UNIT : OPT_CONTAINER);
	SCOPED(capturing) c = { 0 };

	if (in->operands.len + has_option(in, OPT_UNIT) + has_option(in, OPT_CONTAINER) != 1 ||
	    !*target)
		return err_set(e, ERR_USAGE,
			       "name one process: by its PID, its name, --unit or --container");
	if (!capturing_begin(&c, in, e))
		return false;
	struct snapshot_options options = snapshot_options_of(&c.flags, &c.config);
	if (!target_find(kind, target, &options.pid, &in->candidates, e))
		return false;
	interrupt_defer();
	return snapshot_take(&c.request, options, e) && capturing_end(&c, e);
}
