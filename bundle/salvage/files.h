/* Working out what the damage to a part's frames means for each of its files. */
#pragma once

#include "bundle/salvage/payload.h"

/*
 * Notes each file or range that is lost or, if the part has signed hashes, unsigned. Removes from
 * the part the items of which nothing is left, and marks those that are partial. A core whose
 * header is lost becomes `core.unplaced`: its stored pages, back to back.
 */
MUST_USE bool files_salvage(struct part *p, const struct proofs *proofs, struct damage_log *log,
			    struct err *e);
