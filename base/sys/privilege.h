/* Giving privileges up. After a failure the caller must not go on with the work. */
#pragma once

#include <sys/types.h>

#include "base/err.h"

enum { NOBODY = 65534 };

struct credentials {
	uid_t uid;
	gid_t gid;
	const gid_t *groups;
	size_t group_count;
};

/*
 * Takes on these ids if we are root, and in any case gives up every capability for good. Only if
 * our memory is locked, and RLIMIT_MEMLOCK cannot be lifted, does CAP_IPC_LOCK stay.
 */
MUST_USE bool privilege_become(const struct credentials *ids, struct err *e);

/* Keeps only the capabilities in `mask`, a set of 1 << CAP_X, in the calling thread. */
MUST_USE bool privilege_keep(uint64_t mask, struct err *e);
bool privilege_has(unsigned capability);
/* Makes a capability that the calling thread is permitted effective, or not. */
void privilege_switch(unsigned capability, bool is_effective);

/* Makes every call that opens a socket or an io_uring fail, also in the programs that we run. */
MUST_USE bool privilege_forbid_sockets(struct err *e);

/*
 * For a forked child: from here on it can compute, allocate a bounded amount, and use the
 * descriptors that it has. Every other system call fails with EPERM. Root also becomes nobody.
 */
MUST_USE bool sandbox_enter(struct err *e);
