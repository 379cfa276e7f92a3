#include "collector/host/install.h"

#include "cli/capturing/common.h"
#include "cli/commands.h"
#include "cli/terminal.h"

bool cmd_install(struct invocation *in, struct err *e)
{
	SCOPED(section) flags = { 0 };

	return settings_of_options(in, &flags, e) &&
	       install_handler(&in->home, &flags.values[SET_FULL].keys,
			       has_option(in, OPT_SOCKET) ? BY_SOCKET : BY_PIPE,
			       has_option(in, OPT_UNTIL_REBOOT) ? UNTIL_REBOOT : UNTIL_UNINSTALL,
			       tell, e);
}

bool cmd_uninstall(struct invocation *in, struct err *e)
{
	(void)in;
	return uninstall_handler(tell, e);
}
