/* The keys that a home has of its own. Those that are missing are made, never replaced. */
#pragma once

#include "bundle/keys/identity.h"
#include "bundle/keys/minisign.h"
#include "collector/config/home.h"

#define IDENTITY_NAME "identity"
#define PUBLIC_SUFFIX ".pub"
#define TRUSTED_NAME "trusted"
#define KEY_TEXT_MAX (64 * KIB)

MUST_USE bool host_signer(const struct home *h, struct signer *out, struct err *e);
/* Likewise, but with none it is ENOENT. */
MUST_USE bool host_signer_read(const struct home *h, struct signer *out, struct err *e);

/* Adds the public key of the home's identity. With none, it is ENOENT. */
MUST_USE bool host_identity_public(const struct home *h, struct recipients *out, struct err *e);
/* Likewise, but makes one if need be, and says whether it did. */
MUST_USE bool host_identity_ensure(const struct home *h, struct recipients *out, bool *was_made,
				   struct err *e);

/* The text of a new identity file, and its public key. `passphrase` may be empty. */
MUST_USE bool identity_make(struct span passphrase, struct buf *file, struct recipient *public,
			    struct err *e);

/*
 * The signers to trust: those of `files`, or else of the home's list, and our own. It stays
 * empty if there is no list.
 */
MUST_USE bool host_trusted(const struct home *h, const struct strings *files, struct strings *out,
			   struct err *e);
