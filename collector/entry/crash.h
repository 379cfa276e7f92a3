/* The kernel's core_pattern handler. The core is on standard input. */
#pragma once

#include "collector/host/crash_args.h"

/* It reads the config itself, since a broken one must not cost the crash. It logs to the kernel. */
MUST_USE bool crash_handle(const struct crash_args *n, void (*stored)(const char *path),
			   struct err *e);
