/* The private keys of whoever reads a bundle. A passphrase is asked for only when it is needed. */
#pragma once

#include "base/sys/secret.h"
#include "bundle/age/plugin.h"
#include "bundle/reader.h"
#include "collector/config/host_keys.h"

/* A key file that needs a passphrase. */
struct locked_key {
	char *path;
	struct buf sealed;	 /* the key as an age file; empty for an SSH key */
	struct recipient public; /* set only for an SSH key */
};

struct keyring {
	struct identities open;
	VEC(struct locked_key) locked;
	struct plugin_user user; /* is asked for passphrases too */
	const struct home *home;
};

void keyring_release(struct keyring *k);

/* Loads `files`. With none, loads this home's identity and, if it is readable, the system's. */
MUST_USE bool keyring_load(struct keyring *k, const struct home *h, const struct strings *files,
			   struct err *e);
struct unlocker keyring_unlocker(struct keyring *k);

bool keyring_is_empty(const struct keyring *k);
/* False only if no key can open the part. Asks for no passphrase. */
bool keyring_may_open(const struct keyring *k, const struct bundle *b, enum part_id id);
/* If no key fits, the error names who can read the part. */
MUST_USE bool keyring_open_part(struct keyring *k, const struct bundle *b, enum part_id id,
				struct part *out, struct err *e);
