/*
 * An object: one binary of a deduplicated bundle, in an age file of its own that is named after its
 * hash. All of the file follows from a secret and the plaintext, so every host writes the same
 * bytes.
 */
#pragma once

#include "base/data/reader.h"
#include "bundle/evidence/label.h"
#include "bundle/hash.h"

#define OBJECTS_FOLDER "objects"
#define OBJECT_SUFFIX ".age"
enum { OBJECTS_MAX = 256, OBJECT_SECRET_SIZE = 32 };

struct object {
	uint8_t secret[OBJECT_SECRET_SIZE]; /* the age identity that opens it */
	uint64_t offset, len;		    /* of its plaintext, in the plaintext of the part */
	struct hash hash;		    /* of its file */
	uint64_t size;			    /* of its file */
	struct reader file;
};

/* Those of one part, by rising offset, in guarded memory. */
struct objects {
	struct object *items;
	size_t len;
};

void objects_release(struct objects *all);
/* A new item of zeros. NULL past OBJECTS_MAX, or if memory runs out. */
struct object *objects_add(struct objects *all);

/* Where a bundle's objects are read from. A missing one is ENODATA. */
struct object_source {
	bool (*open)(void *context, const struct object_entry *entry, struct reader *out,
		     struct err *e);
	void *context;
};

/* Where new objects go. `put` does as object_write does, unless it has that object already. */
struct object_sink {
	bool (*put)(void *context, struct object *o, struct reader part_plaintext, struct err *e);
	void *context;
};

/* Writes the object's stretch of the plaintext to an empty file, and sets `hash` and `size`. */
MUST_USE bool object_write(struct object *o, struct reader part_plaintext, int fd, struct err *e);
/* Sets `len` from `size`. */
MUST_USE bool object_measure(struct object *o, struct err *e);
/* Reads its plaintext, from `file`. */
MUST_USE bool object_read(const struct object *o, uint64_t offset, uint8_t *into, size_t len,
			  struct err *e);
/* Checks a file against its entry, with no key. */
MUST_USE bool object_verify(const struct object_entry *entry, struct reader file, struct err *e);
