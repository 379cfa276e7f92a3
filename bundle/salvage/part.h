/* Opening a part that has failed its checks, for what is left of it. */
#pragma once

#include "bundle/reader.h"

/*
 * Reads the whole part, and notes in the bundle's log each file and range that is lost or unsigned.
 *
 * Trust:   what is not noted matches the signed hashes. A partial file can only be extracted, and
 *          then has zeros for what is lost.
 * Failure: ERR_DAMAGED if nothing is left of the part, and ERR_NO_KEY if none of the keys fits. The
 *          faults that show without a key are noted all the same.
 */
MUST_USE bool part_salvage(const struct bundle *b, enum part_id id, struct unlocker keys,
			   struct part *out, struct err *e);
