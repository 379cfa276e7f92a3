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

/* The first three arguments of a call of futex. */
struct futex_call {
	uint64_t address, operation, value;
};

/* For a mutex or an rwlock. */
struct lock_wait lock_wait_of_futex(struct futex_call call, struct reader memory);
/* For those and for pthread_join, if the thread waits with no timeout. */
struct lock_wait lock_wait_of(const struct arch *arch, const struct core_notes *notes,
			      const struct core_thread *thread, struct reader memory);
