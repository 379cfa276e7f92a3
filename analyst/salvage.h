/* Reading a bundle that may be damaged, for what is left of it. */
#pragma once

#include "analyst/reading.h"

/*
 * Checks every byte of a reading that was opened with `may_be_damaged`, opens what its keys can of
 * each part, and completes `damage`. Damage is a result: this fails only if it cannot check.
 * reading_part then says ERR_DAMAGED of a part of which nothing is left.
 */
MUST_USE bool reading_salvage(struct reading *r, struct err *e);
