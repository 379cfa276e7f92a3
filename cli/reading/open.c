#include "analyst/extract.h"
#include "cli/commands.h"
#include "cli/reading/common.h"
#include "cli/terminal.h"

bool cmd_open(struct invocation *in, struct err *e)
{
	const bool is_core_only = has_option(in, OPT_CORE_ONLY);
	SCOPED(reading) r = { 0 };
	SCOPED(strings) skipped = { 0 };

	if (is_core_only != has_option(in, OPT_OUTPUT) || is_core_only != (in->operands.len == 1))
		return err_set(e, ERR_USAGE,
			       "the form is 'inquest open BUNDLE DIR', or 'inquest open BUNDLE "
			       "--core-only -o FILE'");
	if (!reading_begin(&r, in, operand(in, 0), e))
		return false;
	if (is_core_only)
		return extract_core(&r, option_text(in, OPT_OUTPUT), e);
	if (!extract_parts(&r, operand(in, 1), &skipped, e))
		return false;
	VEC_EACH(reason, &skipped)
		tell("%s", *reason);
	return true;
}
