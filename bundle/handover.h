/* Copying a bundle with fewer parts or other readers, and a signed record of that. */
#pragma once

#include "bundle/reader.h"

enum part_action { PART_DROPPED, PART_KEPT, PART_READDRESSED };

struct handover {
	enum custody_type type; /* CUSTODY_SHARE or CUSTODY_EXPIRE */
	const char *who, *reason;
	enum part_action actions[PART_COUNT];
	/* For the parts that get a new header. Their payloads are copied as they are. */
	const struct recipients *readers[PART_COUNT];
	struct unlocker keys;
};

/* About how large the copy will be. */
uint64_t handover_size(const struct bundle *b, const struct handover *h);
/* Writes the copy to `sink`, an empty file. Every byte is checked against its signed hash. */
MUST_USE bool handover_write(const struct bundle *b, const struct handover *h,
			     const struct signer *signer, struct sink sink, struct err *e);
