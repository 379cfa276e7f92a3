#include "collector/watch/watch.h"

#include "cli/capturing/common.h"
#include "cli/commands.h"

static bool approve(const void *context, struct err *e)
{
	return capturing_end(context, e);
}

static bool has_watches(const struct config *c)
{
	VEC_EACH(section, &c->named)
		if (section->kind == IN_WATCH)
			return true;
	return false;
}

bool cmd_watch(struct invocation *in, struct err *e)
{
	const bool has_target = has_option(in, OPT_CGROUP) || has_option(in, OPT_NAME) ||
				has_option(in, OPT_UNIT) || has_option(in, OPT_CONTAINER);
	SCOPED(capturing) c = { 0 };
	struct watch_options options = { &c.request, &c.config,
					 has_target || has_option(in, OPT_PID) ? &c.flags : NULL,
					 UNLIMITED, approve };

	if (has_option(in, OPT_COUNT) &&
	    (!span_to_u64(span_of(option_text(in, OPT_COUNT)), 10, &options.count) ||
	     options.count == 0))
		return err_set(e, ERR_USAGE, "--count takes a number above 0, not '%s'",
			       option_text(in, OPT_COUNT));
	if (has_option(in, OPT_OUTPUT) && options.count != 1)
		return err_set(e, ERR_USAGE, "-o takes one bundle, so it needs --count 1");
	if (has_target && has_option(in, OPT_PID))
		return err_set(e, ERR_USAGE, "--pid watches that process alone");
	if (options.watch && has_option(in, OPT_COUNT) && !has_option(in, OPT_WHEN))
		return err_set(e, ERR_USAGE,
			       "with no --when it only records, and would never reach --count");
	if (!capturing_begin(&c, in, e))
		return false;
	for (enum setting_id id = 0; id < SETTING_COUNT && !options.watch; id++)
		if (c.flags.values[id].is_set)
			return err_set(e, ERR_USAGE,
				       "say what to watch, with --cgroup, --pid, --name, --unit or "
				       "--container");
	if (!options.watch && !has_watches(&c.config))
		return err_set(e, ERR_USAGE,
			       "%s has no [watch NAME]; add one, or say what to watch with "
			       "--cgroup, --pid or --name",
			       home_file(&in->home, CONFIG_NAME).text);
	c.flags.kind = IN_WATCH;
	c.flags.name = strdup("command line");
	return (c.flags.name || err_memory(e)) && watch_run(options, e);
}
