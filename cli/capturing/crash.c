#include "collector/entry/crash.h"

#include "base/sys/clock.h"
#include "base/sys/secret.h"
#include "cli/commands.h"
#include "cli/terminal.h"

bool cmd_crash(struct invocation *in, struct err *e)
{
	struct notice notice;

	if (!notice_parse(&in->operands, &notice, e))
		return false;
	notice.store = notice.store ? notice.store : option_text(in, OPT_STORE);
	secret_lock_all();
	interrupt_defer();
	return crash_handle(&notice, say_path, e);
}
