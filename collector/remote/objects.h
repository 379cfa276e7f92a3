/*
 * A remote's objects, which lie in a folder beside the bundles that need them.
 *
 * A remote has no locks. So a sweep first sets an object aside and then looks at the bundles again,
 * and whoever adds a bundle looks at its objects afterwards. One of the two sees the other's work.
 */
#pragma once

#include "bundle/object.h"
#include "collector/remote/file.h"

/* The most bytes of file names that we take from one listing of a remote. */
#define REMOTE_NAMES_MAX (256 * MIB)

#define SET_ASIDE_SUFFIX ".unneeded"

/* The path within the remote of an object of the bundle at `bundle_name`. */
struct path remote_object_name(const char *bundle_name, const char *hash);

/* The objects of one bundle, as it is being read. It must not be moved. */
struct remote_objects {
	struct remote remote;
	struct path bundle_name;
	VEC(struct remote_file *) files;
};

void remote_objects_release(struct remote_objects *r);
struct object_source remote_objects_source(struct remote_objects *r);

/* Fails with ENOENT, or the remote's error, unless each object of the bundle is there. */
MUST_USE bool remote_objects_check(const struct remote *r, const char *bundle_name,
				   const struct object_entries *entries, struct err *e);
