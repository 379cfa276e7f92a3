/*
 * The headers of a pax tar. They are read and written here, not by libarchive, because the
 * format depends on where each byte lies, and because root parses only through our cursor.
 */
#pragma once

#include "base/data/reader.h"
#include "base/data/vec.h"

enum { TAR_BLOCK = 512, TAR_END_SIZE = 2 * TAR_BLOCK, TAR_MAGIC_AT = 257 };

#define TAR_MAGIC "ustar"
#define TAR_EXTENTS_MAX (UINT64_C(1) << 20)
#define TAR_FILE_MAX (UINT64_C(1) << 48)

enum tar_type { TAR_FILE = '0', TAR_HARD_LINK = '1', TAR_FOLDER = '5' };

/* A stretch of a file that is stored. What lies between extents is a hole. */
struct extent {
	uint64_t offset, len;
	uint64_t stored_at; /* the sum of the lengths before it */
};

struct extents {
	struct extent *items;
	size_t len, capacity;
};

void extents_release(struct extents *x);
/* Appends a stretch that starts at or after the end of the last, merging the two if they touch. */
MUST_USE bool extents_add(struct extents *x, uint64_t offset, uint64_t len, struct err *e);
uint64_t extents_total(const struct extents *x);

struct tar_header {
	const char *name;
	enum tar_type type;
	const char *link;
	bool executable;
	uint64_t mtime_s;
	uint64_t size;
	const struct extents *extents; /* if set, the file is sparse and only these follow */
	bool fixed_length;	       /* the header's length does not depend on `size` */
};

void tar_format(struct buf *out, const struct tar_header *h);

struct tar_entry {
	struct buf name, link;
	enum tar_type type; /* or any other type flag, which the caller must refuse */
	bool executable;
	uint64_t mtime_s;
	uint64_t size;
	struct extents extents; /* one, unless the file is sparse or empty */
	uint64_t data_offset;	/* in the archive, of the first extent */
	uint64_t next_offset;
};

void tar_entry_release(struct tar_entry *entry);

/*
 * Reads the entry at `offset` of an archive of `size` bytes, and checks that its data lies
 * inside. The end marker gives an entry with no name. Faults are ERR_DAMAGED.
 */
MUST_USE bool tar_parse(struct reader archive, uint64_t size, uint64_t offset,
			struct tar_entry *out, struct err *e);
