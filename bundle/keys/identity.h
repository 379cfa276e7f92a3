/* The private keys that open parts. They live in guarded memory. */
#pragma once

#include "bundle/keys/recipient.h"

#include "base/sys/secret.h"

#define IDENTITY_PREFIX "AGE-SECRET-KEY-"
enum { IDENTITIES_MAX = 64 };

struct identity {
	uint8_t scalar[KEY_SIZE]; /* the X25519 private key */
	struct recipient public;
};

struct identities {
	struct identity *items;
	size_t len;
	struct secret_text plugins; /* the identities that a plugin must use, one on each line */
};

void identities_release(struct identities *set);

MUST_USE bool identities_generate(struct identities *set, struct err *e);

/*
 * Adds the keys of an age identity file, or an OpenSSH private key. Errors are ERR_USAGE and
 * quote nothing. An SSH key that needs a passphrase is EKEYREJECTED, with `locked` set to its
 * public half.
 */
MUST_USE bool identities_add_file(struct identities *set, struct span file,
				  struct recipient *locked, struct err *e);

/* The file that age-keygen would write for this key. */
void identity_format(struct buf *out, const struct identity *key, uint64_t created_ns);
