/* Adding a file to a part with its hash, so that it can become an object, or be taken from one. */
#pragma once

#include "bundle/part/writer.h"

/*
 * Sets `hash`. If an object turns out to be damaged, the cache has discarded it and the error is
 * ERR_RETRY: write the part again.
 */
MUST_USE bool part_add_file(struct part_writer *w, const char *name, struct reader file,
			    uint64_t size, struct hash *hash, struct err *e);
