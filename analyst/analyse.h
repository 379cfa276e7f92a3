/* The order of analysis: from an open bundle to its evidence, with all that reading adds. */
#pragma once

#include "analyst/reading.h"

/*
 * Reads the evidence, and sets each member that is marked "set when the bundle is read". The
 * bundle's own findings and summaries are replaced, never believed. `debug_dirs` are searched for
 * the debug files that the bundle lacks.
 */
MUST_USE bool analyse_bundle(struct reading *r, const struct strings *debug_dirs,
			     struct evidence *out, struct err *e);

/* For a bundle whose evidence is lost or was never captured: the little that its label says. */
MUST_USE bool analyse_label(const struct reading *r, struct evidence *out, struct err *e);
