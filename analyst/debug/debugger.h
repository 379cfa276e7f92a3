/* The command line that starts a debugger on an extracted bundle, and runs nothing from it. */
#pragma once

#include "analyst/debug/files.h"
#include "bundle/elf/arch.h"

/* An empty folder to start in: a debugger looks there first for libraries with relative names. */
#define DEBUGGER_START_FOLDER "start"

struct debugger_setup {
	const char *program;	 /* gdb or lldb, by any path, and with any suffix */
	const char *folder;	 /* holds `core` and `sysroot` */
	const char *user_folder; /* gdb changes to it once the core is loaded; may be empty */
	const struct debugger_files *files;
};

/* A program other than gdb or lldb is ERR_USAGE. */
MUST_USE bool debugger_check(const char *program, struct err *e);
MUST_USE bool debugger_command(const struct debugger_setup *setup, struct strings *argv,
			       struct err *e);
/* The gdb that can read a core of that architecture. */
const char *debugger_for(const struct arch *arch);
