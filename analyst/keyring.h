/* The private keys of whoever reads a bundle. A passphrase is asked for only when it is needed. */
#pragma once

#include "base/sys/secret.h"
#include "bundle/reader.h"
#include "collector/config/host_keys.h"

/* A key file that needs a passphrase. */
struct locked_key {
	char *path;
	struct buf sealed;	 /* an age file; or empty, for an SSH key, which has */
	struct recipient public; /* this */
};

struct keyring {
	struct identities open;
	VEC(struct locked_key) locked;
	/* Fills `out`, whose room is reserved. */
	bool (*ask_passphrase)(const char *path, struct buf *out, struct err *e);
};

void keyring_release(struct keyring *k);

/* Loads `files`, or with none the identities of this home and, if we may, of the system. */
MUST_USE bool keyring_load(struct keyring *k, const struct home *h, const struct strings *files,
			   struct err *e);
struct unlocker keyring_unlocker(struct keyring *k);

/* False if it surely cannot. It asks for no passphrase. */
bool keyring_may_open(const struct keyring *k, const struct bundle *b, enum part_id id);
/* If no key fits, the error names who can read the part. */
MUST_USE bool keyring_open_part(struct keyring *k, const struct bundle *b, enum part_id id,
				struct part *out, struct err *e);
