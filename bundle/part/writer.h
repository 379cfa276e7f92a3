/* Writing the entries of one part: a tar, in frames, with its index. */
#pragma once

#include "base/data/index.h"
#include "base/data/json.h"
#include "bundle/object.h"
#include "bundle/part/frames.h"
#include "bundle/part/id.h"
#include "bundle/tar.h"

/* The objects that exist already. */
struct object_cache {
	/* Looks for the object's secret, and then sets its `hash`, `size`, `len` and `file`. */
	bool (*find)(void *context, struct object *o);
	void (*discard)(void *context, const struct object *o);
	void *context;
	struct hash readers; /* of the part; other readers get other objects */
};

struct part_writer {
	enum part_id id;
	uint64_t mtime_s;
	struct frame_writer frames;
	struct buf index;
	struct index names;	   /* of the entries, and of the folders above them */
	struct index files;	   /* those of the names that are no folders */
	struct object_cache cache; /* if it is set, part_add_file notes large files in `objects` */
	struct objects objects;
};

void part_writer_release(struct part_writer *w);

/*
 * Checks that a new entry's name stays inside the folder that the part is extracted to, that it
 * clashes with no other, and that the index has room. Errors leave the writer usable.
 */
MUST_USE bool part_check_name(const struct part_writer *w, const char *name, struct err *e);

/* After a failure of any of these the writer can only be released. */

/* Only puts the entry in the index. Its header and data must come next. */
MUST_USE bool part_list_entry(struct part_writer *w, const struct tar_header *h, struct err *e);
/* `source` gives the bytes that are stored: for a sparse file, its extents back to back. */
MUST_USE bool part_add(struct part_writer *w, struct tar_header header, struct source source,
		       struct err *e);
MUST_USE bool part_add_bytes(struct part_writer *w, const char *name, struct span bytes,
			     struct err *e);
MUST_USE bool part_finish(struct part_writer *w, struct err *e);
