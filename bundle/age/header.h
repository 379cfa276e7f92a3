/* The syntax of an age v1 header. stanza.h gives the stanzas their meaning. */
#pragma once

#include "base/data/buf.h"
#include "base/data/vec.h"
#include "bundle/age/cipher.h"

#define AGE_MAGIC "age-encryption.org/v1\n"
#define AGE_HEADER_MAX (256 * KIB)

/* Spans into the header's text. */
struct age_stanza {
	struct span type;
	struct span arguments; /* separated by single spaces */
	struct span body;      /* base64, perhaps of several lines */
};

struct age_header {
	VEC(struct age_stanza) stanzas;
	struct span text;    /* the whole header, to the end of the MAC line */
	struct span covered; /* the bytes that the MAC covers */
	uint8_t mac[AGE_KEY_SIZE];
	bool is_fragment; /* it is one stanza out of a damaged header, and has no MAC */
};

void age_header_release(struct age_header *h);

/* Reads the stanza that follows a "-> ". False if it is malformed or incomplete. */
MUST_USE bool age_stanza_take(struct span *rest, struct age_stanza *out);
/* Reads the header at the start of `file`, which it borrows. Faults are ERR_DAMAGED. */
MUST_USE bool age_header_parse(struct span file, struct age_header *out, struct err *e);
MUST_USE bool age_header_check_mac(const struct age_header *h, const struct age_key *k,
				   struct err *e);

/* Adds the MAC line to a header that holds AGE_MAGIC and its stanzas. */
void age_header_finish(struct buf *header, const struct age_key *k);
