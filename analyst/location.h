/* The stores, or one remote, as a place in which bundles are replaced and deleted. */
#pragma once

#include "analyst/catalog.h"
#include "base/data/index.h"
#include "bundle/handover.h"
#include "collector/remote/objects.h"
#include "collector/store/objects.h"

struct location {
	const struct home *home;
	bool is_remote;
	bool is_dry_run; /* set this before opening, to leave a remote as it is */
	struct remote remote;
	struct catalog catalog;
	struct listing listing;
	/* The objects that were uploaded in this run, by their secrets' hashes and their folders.
	 */
	struct index uploaded_places;
	VEC(struct uploaded_object {
		struct hash hash;
		uint64_t size;
	}) uploaded;
};

void location_release(struct location *l);

/* Lists the bundles. With `remote`, first finishes or undoes what a killed command left there. */
MUST_USE bool location_open(struct location *l, const struct home *h, const char *remote,
			    struct err *e);
/* `name` is an id prefix, a file's name, or its path. Several matches are ERR_USAGE. */
MUST_USE bool location_find(const struct location *l, const char *name,
			    const struct catalog_entry **out, struct strings *candidates,
			    struct err *e);

MUST_USE bool location_delete(const struct location *l, const struct catalog_entry *entry,
			      struct err *e);
/* Deletes the objects that no bundle needs any more. */
MUST_USE bool location_sweep(const struct location *l, struct err *e);

/* A bundle that is open to be replaced. It must not be moved. */
struct replacement {
	struct location *location;
	const struct catalog_entry *entry;
	struct bundle bundle;
	struct remote_file file;
	struct remote_objects remote_objects;
	struct object_files objects;
};

void replacement_release(struct replacement *r);
/* A bundle that another command has open in a store is EBUSY. */
MUST_USE bool replacement_open(struct replacement *r, struct location *l,
			       const struct catalog_entry *entry, struct err *e);
/* Writes the copy, signs for it with the home's key, and puts it in the bundle's place at once. */
MUST_USE bool replacement_commit(struct replacement *r, struct handover h, struct err *e);
