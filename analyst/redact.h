/* A copy of a bundle that does not tell where it ran, or with what arguments, environment and
 * peers. */
#pragma once

#include "analyst/reading.h"

struct redaction {
	bool keeps[PART_COUNT]; /* never the memory part */
	const struct recipients *readers;
	struct texts escrow;
	const struct signer *signer;
};

/* Writes a new bundle, with an id of its own, which only `signer` vouches for. */
MUST_USE bool redact_write(struct reading *r, const struct redaction *how, struct sink sink,
			   struct err *e);
