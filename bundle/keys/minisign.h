/* Signatures and signing keys in minisign's formats: Ed25519 over a BLAKE2b-512 digest. */
#pragma once

#include "base/data/buf.h"
#include "base/data/vec.h"

struct signer_secret;

struct signer {
	struct signer_secret *secret; /* in guarded memory */
	char public_key[57];	      /* "RW...", as in minisign's public key file */
};

void signer_release(struct signer *s);
MUST_USE bool signer_generate(struct signer *s, struct err *e);
/* Reads a secret key file without a password, as `minisign -G -W` writes. */
MUST_USE bool signer_parse(struct signer *s, struct span file, struct err *e);
void signer_format_secret(struct buf *out, const struct signer *s);
void signer_format_public(struct buf *out, const struct signer *s);

/* Adds the .minisig file for `message`, with `name` in its trusted comment. */
void minisign_sign(struct buf *out, const struct signer *s, struct span message, const char *name);

/* Any change to `message` or to the `signature` file, comments included, is ERR_DAMAGED. */
MUST_USE bool minisign_verify(const char *public_key, struct span message, struct span signature,
			      struct err *e);

/* Adds the public keys of a file: one a line, or minisign's own files one after another. */
MUST_USE bool minisign_add_public_keys(struct strings *keys, struct span file, struct err *e);
