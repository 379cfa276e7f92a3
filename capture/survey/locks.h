/* Which of glibc's locks a thread sleeps on, and who holds it. */
#pragma once

#include <sys/types.h>

#include "base/data/reader.h"
#include "bundle/elf/arch.h"

struct lock_wait {
	const char *kind; /* "mutex", "rwlock" or "join"; NULL if it waits for none of these */
	uint64_t address;
	pid_t holder; /* in the process's own namespace */
};

struct lock_wait lock_wait_of(const struct arch *arch, const struct registers *registers,
			      struct reader memory);
