/* Registering with the kernel as its crash handler, and undoing that. */
#pragma once

#include "base/data/text.h"
#include "bundle/keys/recipient.h"
#include "collector/config/home.h"

#define CORE_PATTERN "/proc/sys/kernel/core_pattern"
#define CORE_PIPE_LIMIT "/proc/sys/kernel/core_pipe_limit"
/* The file's name sorts last, so that it overrides any other handler's. */
#define SYSCTL_FOLDER "/etc/sysctl.d"
#define SYSCTL_NAME "zz-inquest.conf"
/* How many crashed processes can be held at once. The kernel drops any more. */
enum { PIPE_LIMIT_WANTED = 256 };

struct kernel_settings {
	struct path pattern;
	uint64_t pipe_limit;
};

MUST_USE bool kernel_settings_read(struct kernel_settings *out, struct err *e);
/* Root must not run a program that others can replace. */
MUST_USE bool install_check_program(const char *path, struct err *e);

enum crash_route { BY_PIPE, BY_SOCKET };

/* Both are idempotent, and report each change through `tell`. `readers` may be empty. */
MUST_USE bool install_handler(const struct home *h, const struct recipients *readers,
			      enum crash_route route, text_printer *tell, struct err *e);
MUST_USE bool uninstall_handler(text_printer *tell, struct err *e);
