/* Telling the journal and the on-capture command of a new bundle, in what a triage reader would
 * see. */
#pragma once

#include "collector/pipeline/request.h"

struct announcement {
	const struct label *label;
	const char *path;
	bool is_new;	     /* the store has counted no earlier crash with its fingerprint */
	const char *command; /* or NULL */
	bool goes_to_journal;
};

/* The bundle is sealed by now, so this may add the findings to the evidence. */
void announce(struct announcement a, struct evidence *ev, const struct request *r);
