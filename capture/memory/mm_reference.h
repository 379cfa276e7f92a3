/*
 * A reference that keeps a process's address space whole after the process has been reaped.
 *
 * The kernel holds such a reference during a read of /proc/PID/mem. A thread of ours starts a read
 * into a page that is registered with our own userfaultfd, and we leave that fault unanswered. Open
 * descriptors of the process's mem and pagemap then go on working. If we die, the kernel drops the
 * reference and frees the memory.
 */
#pragma once

#include <pthread.h>

#include "base/err.h"

/* It must not be moved. */
struct mm_reference {
	int mem, userfault;
	uint64_t address;
	void *page;
	pthread_t reader;
	bool has_reader;
};

/* If the process has gone, this frees its memory, which takes a while. */
void mm_reference_release(struct mm_reference *r);

/* `mem` is the process's, and can be read at `address`. It needs CAP_SYS_PTRACE. */
MUST_USE bool mm_reference_take(struct mm_reference *r, int mem, uint64_t address, struct err *e);
