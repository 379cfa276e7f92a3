/* A bundle as the reading commands have it: found, its signers checked, and its parts opened. */
#pragma once

#include "analyst/keyring.h"
#include "bundle/reader.h"
#include "bundle/spans.h"
#include "collector/remote/file.h"

/* It points into itself, so it must not be moved once open. */
struct reading {
	struct path path;
	struct remote_file remote; /* if that is where it lies */
	struct bundle bundle;
	bool is_trusted;       /* there is a trust list, and all signers are on it */
	uint64_t spare_memory; /* how much more this process may use; the caller sets it */
	struct keyring keys;
	struct part parts[PART_COUNT];
	bool is_open[PART_COUNT];
};

void reading_release(struct reading *r);

struct bundle_search {
	const struct home *home;
	const char *remote; /* if set, it takes the place of the store */
	const struct strings *trust_files;
	struct strings *candidates; /* where a name that fits several has them listed */
};

/*
 * `name` is a path, here or on a remote; "-"; or an id prefix. NULL is the newest in the store.
 * Retention leaves the bundle alone while it is open.
 */
MUST_USE bool reading_open(struct reading *r, const struct bundle_search *where, const char *name,
			   struct err *e);

/* Opens a part with `keys`, the first time. One that the bundle lacks is ENOENT, and says why. */
MUST_USE bool reading_part(struct reading *r, enum part_id id, struct part **out, struct err *e);
/* The memory part, if it has a core. */
MUST_USE bool reading_core(struct reading *r, struct part **out, struct err *e);
MUST_USE bool reading_evidence(struct reading *r, json_t **out, struct err *e);

/* Those of its trace; none, if it has none. */
MUST_USE bool reading_spans(struct reading *r, struct time_spans *out, struct err *e);

static inline const char *reading_id(const struct reading *r)
{
	return json_text(r->bundle.label.json, "id");
}
