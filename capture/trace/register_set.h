/* Reading one register set of a thread that is in ptrace-stop. */
#pragma once

#include <sys/types.h>

#include "base/data/buf.h"

/* Replaces `out` with the set of that note type. */
MUST_USE bool register_set_read(pid_t tid, uint32_t type, size_t size_max, struct buf *out);
