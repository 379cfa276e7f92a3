/* The two sysctls that choose the kernel's crash handler. */
#pragma once

#include "base/sys/io.h"

/* How many crashed processes can be held at once. The kernel drops any more. */
enum { PIPE_LIMIT_WANTED = 256 };

struct kernel_settings {
	struct path pattern;
	uint64_t pipe_limit;
};

MUST_USE bool kernel_settings_read(struct kernel_settings *out, struct err *e);
MUST_USE bool kernel_settings_write(const struct kernel_settings *wanted, struct err *e);
