/* Which of glibc's locks a thread sleeps on, and who holds it. */
#pragma once

#include <sys/types.h>

#include "base/data/reader.h"
#include "bundle/elf/notes.h"
#include "bundle/evidence/thread.h"

struct lock_wait {
	enum wait_kind kind;
	uint64_t address;
	pid_t holder; /* in the process's own namespace */
};

struct lock_wait lock_wait_of(const struct arch *arch, const struct core_notes *notes,
			      const struct core_thread *thread, struct reader memory);
