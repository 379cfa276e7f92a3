/* The bundles that a command's operands, or its --incident, stand for. */
#pragma once

#include "analyst/location.h"
#include "cli/options.h"

/* Lists the stores, or the remote of --from, and names the place in `where`. A remote needs no
 * catalog. */
MUST_USE bool list_source(const struct invocation *in, uint64_t since_ns, struct catalog *catalog,
			  struct path *where, struct listing *out, struct err *e);
/* Adds a name for each, of which there is at least one. An incident's come oldest first. */
MUST_USE bool select_bundles(const struct invocation *in, struct strings *names, struct err *e);

struct selection {
	const struct catalog_entry **items;
	size_t len, capacity;
};

void selection_release(struct selection *s);
/* As select_bundles, among those of a location. With `may_mean_all`, naming none means all of them.
 */
MUST_USE bool select_entries_of(const struct location *l, struct invocation *in, bool may_mean_all,
				struct selection *out, struct err *e);
