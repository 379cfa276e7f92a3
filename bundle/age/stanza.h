/* Wrapping a file key for readers, and unwrapping it: X25519, ssh-ed25519 and scrypt. */
#pragma once

#include "bundle/age/header.h"
#include "bundle/keys/identity.h"

/* What may open a file. Any of it may be left out. */
struct age_opener {
	const struct identities *identities;
	struct span passphrase;
};

/* These add a whole header to an empty buffer. */
MUST_USE bool age_wrap(struct buf *header, const struct age_key *k, const struct recipients *to,
		       struct err *e);
/* Leaves out a reader whose plugin fails, and then says why in `e`, even if it succeeds. */
MUST_USE bool age_wrap_available(struct buf *header, const struct age_key *k,
				 const struct recipients *to, struct recipients *reached,
				 struct err *e);
/* The header is the same each time, so an identity must be given only one file key. */
MUST_USE bool age_wrap_derived(struct buf *header, const struct age_key *k,
			       const uint8_t identity[KEY_SIZE], struct err *e);
MUST_USE bool age_wrap_passphrase(struct buf *header, const struct age_key *k,
				  struct span passphrase, struct err *e);

/* Finds the file key and checks the header's MAC with it. No match is ERR_NO_KEY. */
MUST_USE bool age_unwrap(const struct age_header *h, const struct age_opener *opener,
			 struct age_key *out, struct err *e);
