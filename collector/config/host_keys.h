/*
 * A home's own signing key and identity. Missing keys are made; existing ones are never replaced.
 */
#pragma once

#include "bundle/keys/identity.h"
#include "bundle/keys/minisign.h"
#include "collector/config/home.h"

#define IDENTITY_NAME "identity"
#define PUBLIC_SUFFIX ".pub"
#define TRUSTED_NAME "trusted"
#define KEY_TEXT_MAX (64 * KIB)

MUST_USE bool host_signer(const struct home *h, struct signer *out, struct err *e);
/* As host_signer, but makes no key: a missing one is ENOENT. */
MUST_USE bool host_signer_read(const struct home *h, struct signer *out, struct err *e);

/* Adds the public key of the home's identity. A missing identity is ENOENT. */
MUST_USE bool host_identity_public(const struct home *h, struct recipients *out, struct err *e);
/* As host_identity_public, but makes a missing identity, and then sets `*was_made`. */
MUST_USE bool host_identity_ensure(const struct home *h, struct recipients *out, bool *was_made,
				   struct err *e);

/* The text of a new identity file, and its public key. `passphrase` may be empty. */
MUST_USE bool identity_make(struct span passphrase, struct buf *file, struct recipient *public,
			    struct err *e);

/*
 * Adds the signers to trust: those in `files`, or else in the home's list, and our own. `out` stays
 * empty if there is no list.
 */
MUST_USE bool host_trusted(const struct home *h, const struct strings *files, struct strings *out,
			   struct err *e);
/* Adds the home's own public signing key, if it has one. */
MUST_USE bool host_add_own_signer(const struct home *h, struct strings *out, struct err *e);
