/* The command line that starts a debugger on an extracted bundle, and runs nothing from it. */
#pragma once

#include "base/data/json.h"
#include "base/data/vec.h"

/* Where to start it: it looks for libraries with relative names in its own folder first. */
#define DEBUGGER_START_FOLDER "start"

struct debugger_setup {
	const char *program; /* gdb or lldb, by any path, and with any suffix */
	const char *folder;  /* holds `core` and `sysroot` */
	const char *user_folder;
	const json_t *evidence;
	const struct strings *debug_dirs;
};

/* Debuggers print the name and arguments in a core as they are, so this blanks what is not text. */
MUST_USE bool debugger_sanitize_core(int folder, struct err *e);
/* Another program is ERR_USAGE. */
MUST_USE bool debugger_check(const char *program, struct err *e);
MUST_USE bool debugger_command(const struct debugger_setup *setup, struct strings *argv,
			       struct err *e);
