/* Writing a copy of a bundle for other readers. */
#pragma once

#include "analyst/reading.h"
#include "base/data/text.h"
#include "collector/config/config.h"

struct share_options {
	const struct recipients *full, *triage;
	const char *parts; /* part names, with commas between; NULL for all that we can open */
	const char *reason, *output;
	bool redacts;
	text_printer *tell; /* is told what the copy will hold, before it is written */
};

/* The escrow keys of the bundle, and those of our own config, go on reading every part. */
MUST_USE bool share_bundle(struct reading *r, const struct home *h, const struct config *c,
			   struct share_options options, struct err *e);
