/*
 * The memory that each capture of this user has claimed, whichever store it writes to.
 *
 * A claim is a byte-range lock on an empty file under /run, and the range's length is its size.
 * So a claim ends with its process, needs no space and no disk, and makes nobody wait.
 *
 * Failure: without that file, every claim is granted as if there were no other capture.
 */
#pragma once

#include "base/macros.h"

enum memory_purpose {
	MEMORY_FOR_WORK, /* buffers, saved pages, the evidence and our helpers */
	MEMORY_FOR_STAGE,
};

struct memory_claim {
	int fd;
	uint64_t slot;
};

/* What other captures have claimed for one purpose. */
struct memory_claims {
	size_t count;
	uint64_t bytes;
};

void memory_claim_release(struct memory_claim *c);

/* Opens the claim of the capture with this bundle id. It starts at nothing. */
void memory_claim_open(struct memory_claim *c, const char *id);
/*
 * Sets the claim. Set it before looking at the others, so that of two captures that claim at once,
 * at least one sees the other.
 */
void memory_claim_set(const struct memory_claim *c, enum memory_purpose purpose, uint64_t bytes);
struct memory_claims memory_claim_others(const struct memory_claim *c, enum memory_purpose purpose);

/* What the capture with this bundle id has claimed, to the KiB. */
uint64_t memory_claimed_by(const char *id, enum memory_purpose purpose);
