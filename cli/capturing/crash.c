#include "collector/entry/crash.h"

#include "base/sys/clock.h"
#include "base/sys/secret.h"
#include "cli/commands.h"
#include "cli/terminal.h"

bool cmd_crash(struct invocation *in, struct err *e)
{
	SCOPED(strings) words = { 0 };
	struct crash_args args;

	/* The words are read for options only once the thread's name is set apart. */
	if (!crash_args_rejoin(in->tail, &words, e) ||
	    !invocation_parse(in, words.items, OPTION(STORE), TAIL_NONE, e) ||
	    !crash_args_parse(&in->operands, &args, e))
		return false;
	args.store = args.store ? args.store : option_text(in, OPT_STORE);
	secret_lock_all();
	interrupt_defer();
	return crash_handle(&args, say_path, e);
}
