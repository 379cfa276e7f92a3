/* Finding out which chunks of a damaged part can be used, and what vouches for each. */
#pragma once

#include "bundle/part/reader.h"
#include "bundle/salvage/log.h"

/* The proof of each chunk of a payload. */
struct proofs {
	VEC(enum proof) chunks;
	uint64_t plain_size;
	bool has_signed_hashes; /* if not, no chunk is signed */
};

void proofs_release(struct proofs *p);
/* The weakest proof among the `len` bytes of plaintext at `offset`. */
enum proof proofs_of(const struct proofs *p, uint64_t offset, uint64_t len);

/* How many of those bytes come before the first that has no proof. */
uint64_t proofs_run(const struct proofs *p, uint64_t offset, uint64_t len);

/* What the bundle says of a payload. */
struct payload_claim {
	uint64_t offset, size;	/* which may run past the end of the file */
	const char *blake2b;	/* the label's hash of the block list; NULL without a label */
	struct span block_list; /* as it was found, unchecked */
};

/*
 * Hashes the payload as it is, and notes the blocks that are not the ones that were signed. Sets
 * `hash_lines` and `payload` in `p`, so that what is read later is what was judged here.
 * `signed_lines` gets the signed block list, if it can be had.
 */
MUST_USE bool payload_survey(struct part *p, struct reader file, uint64_t file_size,
			     const struct payload_claim *claim, struct buf *signed_lines,
			     struct damage_log *log, struct err *e);

/* Tries the key of a surveyed part on each chunk that no signed hash covers. */
MUST_USE bool payload_prove(struct part *p, struct span signed_lines, struct proofs *out,
			    struct damage_log *log, struct err *e);
