/* Copying a bundle with fewer parts, other readers or fresh file keys, and a signed record of that.
 */
#pragma once

#include "bundle/reader.h"

enum part_action {
	PART_DROPPED,
	PART_KEPT,
	PART_READDRESSED, /* it gets a new header, and takes in its objects */
	PART_REKEYED,	  /* it and its objects get fresh keys */
};

struct handover {
	enum custody_type type;
	const char *who, *reason;
	enum part_action actions[PART_COUNT];
	/* For the parts that are readdressed or rekeyed: */
	const struct recipients *readers[PART_COUNT];
	struct unlocker keys;
	/* For a rekey: */
	struct texts escrow; /* if known, it replaces the bundle's list */
	struct object_sink objects;
	struct span object_seed; /* random; bundles that have the same go on sharing objects */
};

/* About how large the copy will be. */
uint64_t handover_size(const struct bundle *b, const struct handover *h);
/* Writes the copy to `sink`, an empty file. Every byte is checked against its signed hash. */
MUST_USE bool handover_write(const struct bundle *b, const struct handover *h,
			     const struct signer *signer, struct sink sink, struct err *e);
