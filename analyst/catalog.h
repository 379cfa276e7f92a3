/* Finding bundles in the stores that a user may read. */
#pragma once

#include "bundle/reader.h"
#include "collector/store/ledger.h"

enum { CATALOG_STORES_MAX = 3 };

/* Whichever exist of the user's store, its spool and, unless a store was chosen, the system's. */
struct catalog {
	struct store stores[CATALOG_STORES_MAX];
	size_t count;
};

void catalog_release(struct catalog *c);
MUST_USE bool catalog_open(struct catalog *c, const struct home *h, struct err *e);

struct found {
	const struct store *store;
	struct path name;
};

/*
 * Finds the bundle whose id begins with `prefix`, or whose file has that name; the newest if
 * `prefix` is NULL. No match is ENOENT. Several are ERR_USAGE, and are listed in `candidates`.
 */
MUST_USE bool catalog_find(const struct catalog *c, const char *prefix, struct found *out,
			   struct strings *candidates, struct err *e);

/* One row of a listing: a bundle, a damaged file, or a capture that is under way. */
struct catalog_entry {
	struct label label;	  /* of a damaged file, only what its name gives */
	const char *damaged;	  /* why the file did not open */
	LIST(enum part_id) parts; /* those that this copy has */
	struct number size_bytes;
	struct texts readers, objects; /* of those parts; no part of the JSON */
	const char *path;
	const char *name;	     /* within its store or remote */
	const struct store *store;   /* NULL on a remote */
	struct flag pinned, shipped; /* unknown on a remote */
	bool in_progress, is_from_cache;
	struct claim_sizes claimed; /* by a capture that is under way */
	json_t *unknown;
	struct arena arena; /* each entry has its own, since threads fill them side by side */
	size_t sequence;    /* keeps entries of the same time in order when they are sorted */
};

struct listing {
	VEC(struct catalog_entry) entries;
	struct ledger ledgers[CATALOG_STORES_MAX]; /* own the text of the entries in progress */
};

void listing_release(struct listing *l);
/* Adds `count` empty entries. */
MUST_USE bool listing_extend(struct listing *l, size_t count, struct err *e);
/* Puts the oldest entry first. Fails if memory ran out while the entries were filled. */
MUST_USE bool listing_finish(struct listing *l, struct err *e);

/* Lists the bundles and the captures under way, oldest first. Signatures are not checked. */
MUST_USE bool catalog_list(const struct catalog *c, struct listing *out, struct err *e);

/* These fill in an empty entry, but for its path and its state in a store. */

/* Takes the typed label out of `b`, which can then only be released. */
void catalog_describe(struct catalog_entry *out, const struct stored *stored, struct bundle *b);
void catalog_describe_damaged(struct catalog_entry *out, const struct stored *stored,
			      const struct err *failure);

bool catalog_entry_has_part(const struct catalog_entry *entry, enum part_id id);
/* The label's keys and the entry's own in one object; NULL if memory runs out. */
json_t *catalog_entry_json(const struct catalog_entry *entry);
