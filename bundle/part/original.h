/*
 * The payload that the host signed, rebuilt from a part that has been encrypted again.
 *
 * Such a part stores the original's plaintext, less its objects, and then a trailer with the
 * original's file key and nonce, and the objects' places and secrets. Encrypting the plaintext with
 * that key gives the signed bytes back, and so all that is read passes the host's block hashes.
 */
#pragma once

#include "bundle/age/chunks.h"
#include "bundle/object.h"

/* It points into itself, so it must not be moved. */
struct original {
	struct age_key stored_key, key;
	struct age_chunks stored;
	uint8_t nonce[AGE_NONCE_SIZE];
	uint64_t plain_size;
	struct objects objects;
};

void original_release(struct original *o);

/*
 * Reads the trailer. The caller has set `stored_key`, and `stored` but for its key. `size` is that
 * of the original payload.
 */
MUST_USE bool original_open(struct original *o, uint64_t size, const struct object_entries *entries,
			    struct object_source source, struct err *e);
/* The original payload, from its nonce on. Any number of threads may read it at once. */
struct reader original_payload(struct original *o);

/* Room for any trailer. */
#define TRAILER_MAX (32 * KIB)
void original_format_trailer(struct buf *out, const struct age_key *key,
			     const uint8_t nonce[AGE_NONCE_SIZE], const struct objects *objects);
