/*
 * A few strings out of a JSON file, in constant memory.
 *
 * A container's owner chooses much of its state file, and so could make a full parser refuse it or
 * exhaust our memory. Values that are not asked for are only skipped: their size, depth, numbers
 * and encoding do not matter.
 */
#pragma once

#include <stdio.h>

#include "base/data/arena.h"

struct json_pick {
	const char *path; /* keys, separated by '/' */
	const char *text; /* NULL until a string is found there */
};

/*
 * Fills in `picks` from the object in `file`. The text belongs to `arena`.
 *
 * Failure: an object that is cut short or malformed is EBADMSG, and so is a path that has two
 *          different strings or one that is not text. The picks are then not to be believed.
 */
MUST_USE bool json_pick(FILE *file, struct json_pick *picks, size_t count, struct arena *arena,
			struct err *e);
