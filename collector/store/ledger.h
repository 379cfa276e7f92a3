/* The captures that are under way, and the disk space that each has claimed. */
#pragma once

#include "collector/store/state.h"

struct claim_sizes {
	struct number disk_bytes;      /* the size that the bundle may reach */
	struct number unwritten_bytes; /* the part of that which is not on disk yet */
	struct number staging_bytes;
	json_t *unknown; /* the rest of the record, which is the capture's label */
};

/* Our own record. It counts only while we hold its lock, so a SIGKILL leaves nothing claimed. */
struct claim {
	int folder, fd;
	char id[BUNDLE_ID_LEN + 1];
	struct claim_sizes sizes;
};

void claim_release(struct claim *c);

/* Adds a record under the id of `about`, which `list` shows until the bundle is published. */
MUST_USE bool claim_open(struct claim *c, const struct store *s, const struct label *about,
			 struct err *e);
/* Claims `bytes` in all for the bundle.  */
void claim_disk(struct claim *c, uint64_t bytes, uint64_t written_bytes);

struct active_capture {
	struct label label;
	struct claim_sizes sizes;
};

struct ledger {
	LIST(struct active_capture) captures;
	struct arena arena;
};

/* The sums over a ledger. */
struct claimed {
	size_t count;
	uint64_t disk_bytes, unwritten_bytes;
};

void ledger_release(struct ledger *l);
/* Reads every record but that of `own`, which may be NULL. Deletes those whose process is gone. */
void ledger_read(const struct store *s, const struct claim *own, struct ledger *out);
/* Leaves out the captures whose bundles are among `published` already. */
struct claimed ledger_sum(const struct ledger *l, const struct inventory *published);
