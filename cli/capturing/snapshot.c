#include "collector/entry/snapshot.h"

#include "base/sys/clock.h"
#include "capture/family.h"
#include "cli/capturing/common.h"
#include "cli/commands.h"
#include "collector/target.h"

static bool take_several(struct invocation *in, struct capturing *c, enum target_kind kind,
			 const char *target, struct err *e)
{
	SCOPED(ids) pids = { 0 };
	pid_t root = 0;

	if (has_option(in, OPT_ALL) &&
	    (has_option(in, OPT_TREE) ||
	     (kind == TARGET_NAME && span_only(span_of(target), "0123456789"))))
		return err_set(e, ERR_USAGE,
			       "--all takes every process of a name, --unit or --container, and "
			       "--tree one process with all beneath it; choose one");
	if (c->leaves_stdout)
		return err_set(e, ERR_USAGE,
			       "several bundles cannot go to standard output; give -o a file, or "
			       "leave it out");
	if (has_option(in, OPT_ALL) ? !target_find_all(kind, target, &pids, e)
				    : !target_find(kind, target, &root, &in->candidates, e) ||
					      !family_list_tree(root, &pids, e))
		return false;
	interrupt_defer();
	return snapshot_take_incident(&c->request, snapshot_options_of(&c->flags, &c->config),
				      &pids, e) &&
	       capturing_end(c, e);
}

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
	c.request.progress = progress_bar_open(&in->bar);
	if (has_option(in, OPT_TREE) || has_option(in, OPT_ALL))
		return take_several(in, &c, kind, target, e);
	struct snapshot_options options = snapshot_options_of(&c.flags, &c.config);
	if (!target_find(kind, target, &options.pid, &in->candidates, e))
		return false;
	interrupt_defer();
	return snapshot_take(&c.request, options, e) && capturing_end(&c, e);
}
