#include "analyst/share.h"

#include "cli/capturing/common.h"
#include "cli/commands.h"
#include "cli/reading/common.h"
#include "cli/terminal.h"
#include "collector/store/output.h"

bool cmd_share(struct invocation *in, struct err *e)
{
	SCOPED(section) flags = { 0 };
	SCOPED(config) config = { 0 };
	SCOPED(reading) r = { 0 };
	const struct share_options options = { &flags.values[SET_FULL].keys,
					       &flags.values[SET_TRIAGE].keys,
					       option_text(in, OPT_PARTS),
					       option_text(in, OPT_REASON),
					       option_text(in, OPT_OUTPUT),
					       has_option(in, OPT_REDACT),
					       tell };

	if (!options.output || !(has_option(in, OPT_READER) || has_option(in, OPT_TRIAGE_READER)))
		return err_set(e, ERR_USAGE,
			       "say for whom and where: 'inquest share BUNDLE -r KEY -o FILE'");
	if (!settings_of_options(in, &flags, e) || !config_load(&config, &in->home, e) ||
	    !reading_begin(&r, in, operand(in, 0), e) ||
	    !share_bundle(&r, &in->home, &config, options, e))
		return false;
	for (enum part_id id = 0; id < PART_COUNT; id++)
		if (!options.parts && !r.is_open[id] && !(options.redacts && id == PART_MEMORY) &&
		    bundle_part_entry(&r.bundle, id))
			tell("the %s part is left out, since %s", part_name(id),
			     options.full->len > 0 || id != PART_MEMORY
				     ? "no key of yours opens it"
				     : "only triage readers are named");
	if (!output_is_stdout(options.output))
		say_path(options.output);
	return true;
}
