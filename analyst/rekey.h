/* Replacing a reader of a stored bundle, with fresh file keys. */
#pragma once

#include "analyst/keyring.h"
#include "analyst/location.h"

struct rekeying {
	const struct recipients *removed, *added;
	const struct config *config; /* the readers in it are believed, whoever lists them */
	const struct strings *trusted;
	struct keyring *keys;
	const char *reason;
	uint8_t object_seed[OBJECT_SECRET_SIZE]; /* random, and one for all bundles */
	bool has_trust_list;			 /* else `trusted` has only our own key */
};

/* Whether a removed key is a reader of some part. */
bool rekey_is_due(const struct rekeying *k, const struct catalog_entry *entry);
MUST_USE bool rekey_bundle(const struct rekeying *k, struct location *l,
			   const struct catalog_entry *entry, struct err *e);
