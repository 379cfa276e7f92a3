#include "collector/entry/crash.h"

#include "base/sys/clock.h"
#include "base/sys/secret.h"
#include "cli/commands.h"
#include "cli/terminal.h"

bool cmd_crash(struct invocation *in, struct err *e)
{
	struct crash_args args;

	if (!crash_args_parse(&in->operands, &args, e))
		return false;
	args.store = args.store ? args.store : option_text(in, OPT_STORE);
	secret_lock_all();
	interrupt_defer();
	return crash_handle(&args, say_path, e);
}
