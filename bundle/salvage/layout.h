/* Finding the frames and the entries of a damaged part, with or without its seek table and index.
 */
#pragma once

#include "bundle/salvage/payload.h"

/*
 * Sets `table`, `tar_size` and `items` in a part whose chunks have been proved. Without its seek
 * table or its index, a part is followed from its start to the first damage that hides the way.
 * Nothing is searched for beyond it, since a process's memory can imitate a frame or a tar header.
 */
MUST_USE bool layout_salvage(struct part *p, const struct proofs *proofs, struct damage_log *log,
			     struct err *e);
