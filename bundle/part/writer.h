/* Writing the entries of one part: a tar, in frames, with its index. */
#pragma once

#include "base/data/index.h"
#include "base/data/json.h"
#include "bundle/part/frames.h"
#include "bundle/part/id.h"
#include "bundle/tar.h"

struct part_writer {
	enum part_id id;
	uint64_t mtime_s;
	struct frame_writer frames;
	struct buf index;
	struct index names; /* of the entries, and of the folders above them */
	struct index files; /* those of the names that are no folders */
};

void part_writer_release(struct part_writer *w);

/*
 * Checks that a new entry's name stays inside the folder that the part is extracted to, that it
 * clashes with no other, and that the index has room. Errors leave the writer usable.
 */
MUST_USE bool part_check_name(const struct part_writer *w, const char *name, struct err *e);

/* After a failure of any of these the writer can only be released. */

/* `source` gives the bytes that are stored: for a sparse file, its extents back to back. */
MUST_USE bool part_add(struct part_writer *w, struct tar_header header, struct source source,
		       struct err *e);
MUST_USE bool part_add_bytes(struct part_writer *w, const char *name, struct span bytes,
			     struct err *e);
MUST_USE bool part_finish(struct part_writer *w, struct err *e);
