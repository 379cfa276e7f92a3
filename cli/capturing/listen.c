#include "collector/entry/listen.h"

#include "cli/commands.h"
#include "cli/terminal.h"

bool cmd_listen(struct invocation *in, struct err *e)
{
	return listen_for_crashes(&(struct listening){ &in->home, tell, say_path }, e);
}
