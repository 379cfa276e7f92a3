/* Reading several bundles in one command. */
#pragma once

#include "analysis/incident/incident.h"
#include "cli/reading/common.h"

typedef bool bundle_visitor(struct reading *r, const struct invocation *in, void *context,
			    struct err *e);

/*
 * Opens each operand in turn, or each bundle of --incident. Of an incident, a bundle that cannot be
 * read is told of and left out, unless none can.
 */
MUST_USE bool reading_each(struct invocation *in, bundle_visitor *visit, void *context,
			   struct err *e);
/* Reads and explains all that --incident names. */
MUST_USE bool incident_read(struct invocation *in, struct incident *out, struct err *e);
