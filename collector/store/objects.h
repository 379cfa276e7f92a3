/*
 * The store's objects. Whoever is about to name one in a bundle holds a shared lock on it, and a
 * sweep deletes only what it has locked and then found in no bundle.
 */
#pragma once

#include "bundle/part/writer.h"
#include "collector/store/store.h"

/* The objects that one bundle is being written with, or read from. */
struct object_files {
	const struct store *store; /* for writing */
	struct path folder;	   /* for reading: the one that the bundle is in */
	/* A secret that is random cannot stand for other content, so its object need not be written
	 * again. */
	bool trusts_known_objects;
	int fds[3 * OBJECTS_MAX];
	size_t count;
};

/* Call it only once the bundle has its name. */
void object_files_release(struct object_files *f);

/* These borrow `f`. */
struct object_source object_files_source(struct object_files *f);
struct object_sink object_files_sink(struct object_files *f);
struct object_cache object_files_cache(struct object_files *f, const struct recipients *readers);

/* What the bundles and the objects take together. */
uint64_t store_used_bytes(const struct store *s, const struct inventory *bundles);
/* Sets each bundle's `object_bytes`. */
void objects_attribute(const struct store *s, struct inventory *bundles);
/* Deletes the objects that no bundle needs, and returns their size. */
uint64_t objects_sweep(const struct store *s);
