/* Granting disk space to a bundle as it grows, within the store's limits. */
#pragma once

#include "collector/store/retention.h"

/* What is being written. Each leaves room for those after it, ours and other captures'. */
enum quota_purpose { FOR_BULK, FOR_TRIAGE, FOR_LABEL };

struct quota {
	struct retention retention;
	struct claim *claim;
	char program[PROGRAM_NAME_MAX + 1];
	enum quota_purpose purpose;
	uint64_t granted, size;
};

/* Forgets what was granted beyond `size`, to which the file has been cut or has grown. */
void quota_restart(struct quota *q, enum quota_purpose purpose, uint64_t size);

/*
 * Evicts what it must so that the file can grow to `size`, unless it could never reach
 * `expected_size`. No room is ENOSPC, with the limit's name.
 */
MUST_USE bool quota_grow(struct quota *q, uint64_t size, uint64_t expected_size, struct err *e);
