/*
 * Where a bundle is written: the file that the user named, or the store, within its limits. If the
 * store's disk is full, broken or hung, the bundle is written to the spool and moves later.
 */
#pragma once

#include <stdatomic.h>

#include "bundle/writer.h"
#include "collector/hold/hold.h"
#include "collector/pipeline/request.h"
#include "collector/store/health.h"
#include "collector/store/objects.h"
#include "collector/store/output.h"
#include "collector/store/quota.h"

/* It points into itself, so it must not be moved. */
struct destination {
	const struct request *request;
	enum capture_kind kind;
	bool is_open;
	struct health_check health;
	struct store store;	  /* the store or its spool; not open, for a file of the user's */
	struct err store_failure; /* why the spool is used */
	struct claim claim;
	struct quota quota;
	struct output output;
	struct bundle_writer writer;
	struct object_files objects;
	uint64_t
		expected_size; /* of the file, once the core that is being written is in it; or 0 */
	/* How much of a core has been read while it is being written, to forecast its size. */
	atomic_uint_fast64_t core_done;
	uint64_t core_total;
};

/* Discards the bundle unless it was published. */
void destination_release(struct destination *d);

/* Touches no file system, and so cannot hang. `r` is borrowed. */
void destination_begin(struct destination *d, const struct request *r, enum capture_kind kind);
/* Whether the store has answered, after as long a wait as `hold` allows. `hold` may be NULL. */
bool destination_answers(struct destination *d, const struct hold *hold);
/* Opens an unnamed file, and begins a bundle in it, unless that has been done. */
MUST_USE bool destination_open(struct destination *d, const struct hold *hold, uint64_t wall_ns,
			       struct err *e);
/* Begins the bundle again in the spool, if `failure` is one that the spool can help with. */
MUST_USE bool destination_fall_back(struct destination *d, const struct err *failure,
				    bool is_last_try, uint64_t wall_ns);

static inline bool destination_is_store(const struct destination *d)
{
	return d->store.dir > 0;
}

static inline bool destination_found_store_hung(const struct destination *d)
{
	return store_is_spool(&d->store) && d->store_failure.code == ERR_NO_ANSWER;
}

/* Tells other captures and `list` that this one is under way. Only the first call does anything. */
void destination_claim(struct destination *d, struct label label);
/* For a core that will be written while its process waits: reads the store now. */
void destination_prepare(struct destination *d, uint64_t core_bytes);
/* Cuts the file to `size`, and says what the space after it will be used for. */
MUST_USE bool destination_rewind(struct destination *d, uint64_t size, enum quota_purpose purpose,
				 struct err *e);
/* Gives the finished bundle its name, which is then in `output.path`. */
MUST_USE bool destination_publish(struct destination *d, const struct evidence *ev,
				  uint64_t wall_ns, struct err *e);
