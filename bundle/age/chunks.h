/* Reading an age payload with only age's own tags to vouch for it. The caller must check the
 * result. */
#pragma once

#include "base/data/reader.h"
#include "bundle/age/cipher.h"

struct age_chunks {
	struct reader file;
	uint64_t offset, size;	   /* of the payload, with its nonce */
	const struct age_key *key; /* which has that nonce */
};

/* Reads plaintext. Any number of threads may do so at once. */
MUST_USE bool age_chunks_read(const struct age_chunks *c, uint64_t offset, uint8_t *into,
			      size_t len, struct err *e);
/* Says that this much of the plaintext is about to be read. */
void age_chunks_prefetch(const struct age_chunks *c, uint64_t offset, uint64_t end);
