/* A bundle as the reading commands have it: found, its signers checked, and its parts opened. */
#pragma once

#include "analyst/keyring.h"
#include "base/data/progress.h"
#include "bundle/evidence/evidence.h"
#include "bundle/reader.h"
#include "bundle/spans.h"
#include "collector/remote/objects.h"
#include "collector/store/objects.h"

/* A reading points into itself, so it must not be moved once it is open. */
struct reading {
	struct path path;
	struct remote_file remote; /* used only if the bundle is on a remote */
	struct remote_objects remote_objects;
	struct object_files objects;
	struct bundle bundle;
	bool has_untrusted_signer;
	bool is_trusted;	    /* each signer is on the trust list, or is us */
	uint64_t spare_memory;	    /* how much more this process may use; the caller sets it */
	bool wants_data;	    /* the evidence may get an exception's message; likewise */
	struct progress *progress;  /* or NULL; likewise */
	struct counted_reader file; /* what the bundle is read through */
	struct keyring keys;
	struct part parts[PART_COUNT];
	bool is_open[PART_COUNT];
	/* Salvaging fills these: */
	struct damage_log damage;
	struct err failures[PART_COUNT]; /* why a part did not open; its code is 0 otherwise */
};

void reading_release(struct reading *r);

struct bundle_search {
	const struct home *home;
	const char *remote; /* if set, ids are looked up there, not in the store */
	const struct strings *trust_files;
	struct strings *candidates; /* gets the matches if a name is ambiguous */
	bool may_be_damaged;	    /* the caller goes on to reading_salvage */
};

/*
 * `name` is a path, here or on a remote; "-"; or an id prefix. NULL is the newest in the store.
 * Retention leaves the bundle alone while it is open.
 */
MUST_USE bool reading_open(struct reading *r, const struct bundle_search *where, const char *name,
			   struct err *e);

/* Opens a part with `keys`, unless it is open. A missing part is ENOENT, with the reason. */
MUST_USE bool reading_part(struct reading *r, enum part_id id, struct part **out, struct err *e);
/* Opens the memory part. ENOENT unless that part has a core. */
MUST_USE bool reading_core(struct reading *r, struct part **out, struct err *e);
/* The evidence as it was captured. It is hostile input: see analyse_bundle. `out` is empty. */
MUST_USE bool reading_evidence(struct reading *r, struct evidence *out, struct err *e);

/* The bytes that the part takes in the file, and that reading it adds to the progress; or 0. */
uint64_t reading_part_bytes(const struct reading *r, enum part_id id);
/* Their sum for the parts that are open. */
uint64_t reading_open_bytes(const struct reading *r);

/* Whether salvaging has found that the evidence is lost. */
bool reading_has_lost_evidence(const struct reading *r);

/* Adds a file of the triage part to `out`, unless the part lacks it or salvaging found it lost. */
MUST_USE bool reading_triage_file(struct reading *r, const char *name, size_t limit,
				  struct buf *out, struct err *e);
/* The spans of the bundle's trace. A bundle without a trace has none. */
MUST_USE bool reading_spans(struct reading *r, struct time_spans *out, struct err *e);

static inline const char *reading_id(const struct reading *r)
{
	return text_or(r->bundle.label.says.id, "unknown");
}

static inline bool reading_is_damaged(const struct reading *r)
{
	return r->damage.list.len > 0;
}
