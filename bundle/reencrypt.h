/* Writing an open part under a fresh file key, in the form that part/original.h reads. */
#pragma once

#include "bundle/label.h"
#include "bundle/part/reader.h"

struct reencryption {
	const struct recipients *readers;
	struct objects *objects; /* the stretches to leave out, with their secrets; may be empty */
	struct object_sink sink; /* gets those */
};

/* Adds the part's members, and describes them in `record`. Each byte passes the host's hashes
 * first. */
MUST_USE bool reencrypt_part(const struct part *p, struct reencryption how,
			     struct container_writer *w, struct document *record, struct err *e);
