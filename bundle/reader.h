/* Reading a bundle. Nothing is handed out before its signature or hash has been checked. */
#pragma once

#include "bundle/age/header.h"
#include "bundle/label.h"
#include "bundle/part/reader.h"

/* It points into itself, so it must not be moved once open. */
struct bundle {
	bool is_for_listing; /* set beforehand to skip the signatures, which take most of the time
			      */
	int fd;
	uint64_t size;
	struct container container;
	struct document label;
	VEC(struct document) custody;
};

void bundle_release(struct bundle *b);

/*
 * Checks the signatures of the label and of each custody record, their chain, and that the
 * parts present are those of the last. Takes `*fd`. Whom to trust is the caller's matter.
 */
MUST_USE bool bundle_open(struct bundle *b, int *fd, struct err *e);
/* Likewise, for one that is not a file of this machine's. `file` is borrowed. */
MUST_USE bool bundle_open_reader(struct bundle *b, struct reader file, uint64_t size,
				 struct err *e);
/* Only its label and records, from its last blocks. That fails unless they lie there, as we write
 * them. */
MUST_USE bool bundle_open_end(struct bundle *b, struct span *end, struct err *e);

/* The last custody record, or the label. */
const struct document *bundle_latest(const struct bundle *b);
/* What that says of a part (`header_blake2b`, `readers`), or NULL if it is not there. */
const struct signed_part *bundle_part_entry(const struct bundle *b, enum part_id id);
/* Whether a signature covers this member. */
bool bundle_covers(const struct bundle *b, const struct member *m);
/* The first signer that is not among `trusted`, or NULL. */
const char *bundle_untrusted_signer(const struct bundle *b, const struct strings *trusted);

/* A part as anyone can see it, checked against what was signed. */
struct sealed_part {
	struct buf header_text, hash_lines;
	struct age_header header;
	struct payload payload;
};

void sealed_part_release(struct sealed_part *p);
/* A part that the bundle does not have is ENOENT. */
MUST_USE bool bundle_sealed_part(const struct bundle *b, enum part_id id, struct sealed_part *out,
				 struct err *e);

/* Checks every byte of a part. */
MUST_USE bool bundle_verify_part(const struct bundle *b, enum part_id id, struct err *e);

/* Whoever holds the private keys. It fails with ERR_NO_KEY if none of them fits. */
struct unlocker {
	bool (*unlock)(void *context, const struct age_header *header, struct age_key *out,
		       struct err *e);
	void *context;
};

MUST_USE bool bundle_open_part(const struct bundle *b, enum part_id id, struct unlocker keys,
			       struct part *out, struct err *e);
