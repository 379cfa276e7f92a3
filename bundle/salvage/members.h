/* Finding the members of a bundle whose outer tar is damaged or cut short. */
#pragma once

#include "bundle/container.h"

/*
 * Searches the whole file for tar headers, and works out from its neighbours which member a damaged
 * header belonged to. `c` is empty beforehand.
 *
 * Trust: the members are guesses, which their signatures, hashes and tags must confirm. They may
 *        overlap, or run past the end of the file. Of two with one name, the first is taken.
 */
MUST_USE bool members_search(struct container *c, struct reader file, uint64_t size, struct err *e);
