/*
 * Writes to a process's memory that do not go through its page tables, as those of a disk under
 * O_DIRECT. Write protection sees such a transfer begin, but not its data arrive.
 */
#pragma once

#include "capture/memory/mappings.h"

/* ENOTSUP, with the reason, if such writes can go on while all its threads are stopped. */
MUST_USE bool direct_io_check(const struct process *p, const struct mappings *map, struct err *e);
/* Lists the threads that may be in such a transfer now. One that has since stopped is out of it. */
MUST_USE bool direct_io_list_threads(const struct process *p, struct ids *out, struct err *e);
