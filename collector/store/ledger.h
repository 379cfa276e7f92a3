/* The captures that are under way, and the disk and memory that each has claimed. */
#pragma once

#include "collector/store/state.h"

/* Ours. It counts for as long as we live and hold its lock, so a SIGKILL leaves nothing owed. */
struct claim {
	int folder, fd;
	char id[BUNDLE_ID_LEN + 1];
	json_t *json;
};

/* What the others have. */
struct claimed {
	size_t count;
	uint64_t disk_bytes, unwritten_bytes, staging_bytes;
};

void claim_release(struct claim *c);

/* `about` is what `list` shows meanwhile. */
MUST_USE bool claim_open(struct claim *c, const struct store *s, const char *id, json_t *about,
			 struct err *e);
/* Call it under the store's lock. */
void claim_disk(struct claim *c, uint64_t bytes, uint64_t written_bytes);
/* Claims memory if all captures together then have at most `budget`. Without a claim, we are alone.
 */
bool claim_staging(struct claim *c, uint64_t bytes, uint64_t budget);

/* The live records but our own, if `c` is not NULL. Those of the dead are deleted. */
json_t *ledger_read(const struct store *s, const struct claim *c);
struct claimed ledger_sum(const json_t *records);
