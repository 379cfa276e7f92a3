/* Reading a bundle. Nothing is handed out before its signature or hash has been checked. */
#pragma once

#include "bundle/age/header.h"
#include "bundle/label.h"
#include "bundle/part/reader.h"
#include "bundle/salvage/log.h"

/* An open bundle points into itself, so it must not be moved. */
struct bundle {
	/* Set this before opening to skip the signature checks, which take most of the time. */
	bool is_for_listing;
	/*
	 * Set this before opening to have damage noted there, and not refused. A label or record
	 * that fails its checks is then left out, and a part may lack its members.
	 */
	struct damage_log *damage;
	struct object_source objects; /* set this to read a part that has objects */
	bool is_recognised;	      /* the file is a bundle, even if it did not open */
	int fd;
	uint64_t size;
	struct container container;
	struct document cover; /* empty in the first format */
	struct document label;
	VEC(struct document) custody;
};

void bundle_release(struct bundle *b);

/*
 * Checks the signatures of the label and of each custody record, their chain, and that the file has
 * just the parts that the latest of them lists. Takes `*fd`. The caller decides whether to trust
 * the signers.
 */
MUST_USE bool bundle_open(struct bundle *b, int *fd, struct err *e);
/* As bundle_open, for a bundle that is not a local file. `file` is borrowed. */
MUST_USE bool bundle_open_reader(struct bundle *b, struct reader file, uint64_t size,
				 struct err *e);
/*
 * Reads only the label and the custody records, from the last blocks of a bundle. Fails unless they
 * lie there, which is where inquest writes them.
 */
MUST_USE bool bundle_open_end(struct bundle *b, struct span *end, struct err *e);

/* False only for a damaged bundle, whose label then says nothing. */
static inline bool bundle_has_label(const struct bundle *b)
{
	return b->label.json != NULL;
}

/* The last custody record, or the label. */
const struct document *bundle_latest(const struct bundle *b);
/* What bundle_latest says of a part; NULL if this copy has no such part. */
const struct signed_part *bundle_part_entry(const struct bundle *b, enum part_id id);
/* What the last document that set the payload of a part says of it; NULL as above. */
const struct signed_part *bundle_payload_entry(const struct bundle *b, enum part_id id);
/* Whether this copy has the part under another file key than the host gave it. */
bool bundle_is_reencrypted(const struct bundle *b, enum part_id id);
/* The objects that this copy needs, which are all of the binaries part. */
const struct object_entries *bundle_objects(const struct bundle *b);
bool bundle_has_step(const struct bundle *b, enum custody_type type);
/* The document that has the present list of escrow keys. */
const struct document *bundle_escrow_document(const struct bundle *b);
/* Whether a signature covers this member. */
bool bundle_covers(const struct bundle *b, const struct member *m);
/* The first signer that is not among `trusted`, or NULL. */
const char *bundle_untrusted_signer(const struct bundle *b, const struct strings *trusted);

/* A part that is still encrypted. Its header and block hashes match what was signed. */
struct sealed_part {
	struct buf header_text, hash_lines;
	struct buf original_hash_lines; /* the host's, if the part is encrypted again */
	struct age_header header;
	struct payload payload;
};

void sealed_part_release(struct sealed_part *p);
/* A part that the bundle does not have is ENOENT. */
MUST_USE bool bundle_sealed_part(const struct bundle *b, enum part_id id, struct sealed_part *out,
				 struct err *e);

/* Checks every byte that is stored of a part, and of its objects. */
MUST_USE bool bundle_verify_part(const struct bundle *b, enum part_id id, struct err *e);

/* The holder of the private keys. `unlock` fails with ERR_NO_KEY if none of them fits. */
struct unlocker {
	bool (*unlock)(void *context, const struct age_header *header, struct age_key *out,
		       struct err *e);
	void *context;
};

MUST_USE bool bundle_open_part(const struct bundle *b, enum part_id id, struct unlocker keys,
			       struct part *out, struct err *e);
/* As bundle_open_part, for a caller that has put the stored payload's file key in `out`. */
MUST_USE bool bundle_open_payload(const struct bundle *b, struct sealed_part *sealed,
				  struct part *out, struct err *e);
