/* The outer tar of a bundle: members that are found by name. */
#pragma once

#include "base/data/reader.h"
#include "base/data/vec.h"
#include "bundle/age/payload.h"
#include "bundle/part/id.h"

enum { MEMBERS_MAX = 1024 };

struct member {
	char *name;
	uint64_t offset, size; /* of its content */
};

struct container {
	struct reader file;
	VEC(struct member) members;
};

void container_release(struct container *c);

/* Lists the members. A repeated name, or data after the end marker, is ERR_DAMAGED. */
MUST_USE bool container_open(struct container *c, struct reader file, uint64_t size, struct err *e);
const struct member *container_find(const struct container *c, const char *name);
/* Adds the content of a member, which must exist and be at most `limit` bytes. */
MUST_USE bool container_read(const struct container *c, const char *name, uint64_t limit,
			     struct buf *out, struct err *e);

struct container_writer {
	struct sink sink;
	uint64_t mtime_s;
	uint64_t size; /* of the members that are complete */
};

MUST_USE bool container_add(struct container_writer *w, const char *name, struct span content,
			    struct err *e);

/*
 * For a member whose size is not known beforehand: write its content at container_next, then
 * call container_commit, which puts the header before it. Or discard it with container_rewind.
 */
uint64_t container_next(const struct container_writer *w);
MUST_USE bool container_commit(struct container_writer *w, const char *name, uint64_t size,
			       struct err *e);
/* As container_commit, for a payload that was written after room for its age header. */
MUST_USE bool container_commit_part(struct container_writer *w, enum part_id id, struct span header,
				    uint64_t payload_size, struct span hash_lines, struct err *e);
/* Goes back to an earlier `size`, and gives back the disk space after it. */
MUST_USE bool container_rewind(struct container_writer *w, uint64_t size, struct err *e);

MUST_USE bool container_finish(struct container_writer *w, struct err *e);
