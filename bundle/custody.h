/* Ending a bundle with its label, its custody records, and one record more. */
#pragma once

#include "bundle/label.h"

struct custody_chain {
	const struct document *label;
	const struct document *records;
	size_t count;
	bool has_reencrypted_part; /* in the bundle that is being written */
};

/* `record->says` has its type and its parts. This adds its place in the chain, and signs it. */
MUST_USE bool custody_finish(struct container_writer *w, struct custody_chain chain,
			     struct document *record, const struct signer *signer, struct err *e);
