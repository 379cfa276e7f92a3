/* Granting disk space to a bundle as it grows, within the store's limits. */
#pragma once

#include "collector/store/retention.h"

/* What is being written. Each leaves room for the later ones, of this capture and of others. */
enum quota_purpose { FOR_BULK, FOR_TRIAGE, FOR_LABEL };

struct quota {
	struct retention retention;
	struct claim *claim;
	char program[PROGRAM_NAME_MAX + 1];
	enum quota_purpose purpose;
	uint64_t granted, size;
	bool lock_is_stuck;
	/*
	 * A process may be waiting while its core is written. So the store is then listed again
	 * only if someone else has changed its folder.
	 */
	struct inventory bundles;
	uint64_t listed_stamp; /* when the folder had last changed; 0 if there is no list */
};

void quota_release(struct quota *q);

/* Does now all the reading of the store that a core of up to `size` would need. */
void quota_prepare(struct quota *q, uint64_t size);

/* Takes the store's lock, unless waiting for it has failed once already. */
bool quota_lock(struct quota *q, int *lock);

/* Forgets what was granted beyond `size`, to which the file has been cut or has grown. */
void quota_restart(struct quota *q, enum quota_purpose purpose, uint64_t size);

/*
 * Evicts old bundles as needed for the file to grow to `size`, but evicts none if the file could
 * never reach `expected_size`. No room is EFBIG under max-use, and ENOSPC under keep-free.
 */
MUST_USE bool quota_grow(struct quota *q, uint64_t size, uint64_t expected_size, struct err *e);
