/* The kernel's core_pattern handler. The core is on standard input. */
#pragma once

#include "collector/host/crash_args.h"

/* Reads the config itself, since a broken one must not cost the crash. Logs to the kernel's log. */
MUST_USE bool crash_handle(const struct crash_args *args, void (*stored)(const char *path),
			   struct err *e);
