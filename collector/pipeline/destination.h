/* Where a bundle is written: the store, within its limits, or the file that the user named. */
#pragma once

#include <stdatomic.h>

#include "bundle/writer.h"
#include "collector/pipeline/request.h"
#include "collector/store/output.h"
#include "collector/store/quota.h"

/* It points into itself, so it must not be moved. */
struct destination {
	struct store store; /* not open, for a file of the user's */
	struct claim claim;
	struct quota quota;
	struct output output;
	struct bundle_writer writer;
	/* How much of a core has been read while it is being written, to forecast its size. */
	atomic_uint_fast64_t core_done;
	uint64_t core_total;
};

/* Discards the bundle unless it was published. */
void destination_release(struct destination *d);

/* Opens an unnamed file, and begins a bundle in it. `r` is borrowed. */
MUST_USE bool destination_open(struct destination *d, const struct request *r, uint64_t wall_ns,
			       struct err *e);

static inline bool destination_is_store(const struct destination *d)
{
	return d->store.dir > 0;
}

/* Tells other captures and `list` that this one is under way. Only the first call does anything. */
void destination_claim(struct destination *d, struct label label);
/* Cuts the file to `size`, and says what the space after it will be used for. */
MUST_USE bool destination_rewind(struct destination *d, uint64_t size, enum quota_purpose purpose,
				 struct err *e);
/* Gives the finished bundle its name, which is then in `output.path`. */
MUST_USE bool destination_publish(struct destination *d, const struct evidence *ev,
				  uint64_t wall_ns, struct err *e);
/* For a store, after publishing: saves the config as the last good one, and expires old bundles. */
void destination_tidy(struct destination *d, const struct request *r);
