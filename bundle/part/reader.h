/* Reading the entries of one part, in any order. Every fault of the content is ERR_DAMAGED. */
#pragma once

#include <zstd.h>

#include "bundle/age/payload.h"
#include "bundle/part/id.h"
#include "bundle/part/original.h"
#include "bundle/part/seek_table.h"
#include "bundle/tar.h"

struct part_item {
	char *name;	      /* confined, as path_is_confined says */
	uint64_t offset, end; /* of the entry in the tar */
	uint64_t size;
	/* Salvaging sets these: */
	uint64_t data_offset; /* of a plain file whose header is lost; else 0 */
	bool is_partial;      /* some of its bytes are lost */
};

/* One thread's view of the tar inside a part. */
struct part_view {
	const struct seek_table *table;
	struct payload_view payload;
	ZSTD_DCtx *zstd;
	struct buf packed, plain;
	const struct seek_frame *frame; /* the one in `plain` */
	bool fills_losses;
};

/* An open part points into itself, so it must not be moved. */
struct part {
	enum part_id id;
	int temporary; /* a temporary file that holds the payload, if the bundle does not */
	struct age_key key;
	struct buf hash_lines;
	struct original
		*original; /* what `payload` is read from, if the part was encrypted again */
	struct payload payload;
	uint64_t plain_size; /* of the payload */
	struct seek_table table;
	uint64_t tar_size;	     /* no entry runs past it */
	bool fills_losses;	     /* frames that salvaging has found lost read as zeros */
	VEC(struct part_item) items; /* in the order of the tar, without the index itself */
	struct part_view view;	     /* the opening thread's */
};

void part_release(struct part *p);
void part_view_release(struct part_view *v);

/*
 * Reads the seek table and the index of the payload at `offset` in `file`. The caller has set
 * `id`, `hash_lines` and the file key.
 */
MUST_USE bool part_open(struct part *p, struct reader file, uint64_t offset, uint64_t size,
			struct err *e);

struct part_view part_view_of(const struct part *p);
/* The bytes of the tar from `offset` to the end of their frame, valid until the next call. */
MUST_USE bool part_peek(struct part_view *v, uint64_t offset, struct span *out, struct err *e);

/* For salvaging, which opens a part step by step. */
MUST_USE bool part_read_index(struct part *p, struct err *e);
MUST_USE bool part_parse_at(struct part *p, uint64_t offset, struct tar_entry *out, struct err *e);
/* Appends `item` under a copy of `name`, which must be confined. */
MUST_USE bool part_add_item(struct part *p, struct span name, struct part_item item, struct err *e);
/* Decodes `packed`, which may be just the start of a frame, into `plain`. Returns how much came. */
size_t part_view_decode_start(struct part_view *v);
void part_forget_items(struct part *p);
/* What vouches for the byte at `offset` of the tar. */
enum proof part_proof_at(const struct part *p, uint64_t offset);

const struct part_item *part_find(const struct part *p, const char *name);
/* Reads the item's tar header, which must agree with the index. */
MUST_USE bool part_stat(struct part *p, const struct part_item *item, struct tar_entry *out,
			struct err *e);

/* A regular file of a part. */
struct part_file {
	struct part *part;
	struct tar_entry entry;
};

void part_file_release(struct part_file *f);
/* A name that the part does not have is ENOENT, and a partial file is ENODATA. */
MUST_USE bool part_file_open(struct part *p, const char *name, struct part_file *out,
			     struct err *e);
/* As part_file_open, for a caller that tells the user which bytes of a partial file are lost. */
MUST_USE bool part_file_open_partial(struct part *p, const char *name, struct part_file *out,
				     struct err *e);
/* Holes read as zeros. */
struct reader part_file_reader(struct part_file *f);

/* Adds a whole file of at most `limit` bytes to `out`. */
MUST_USE bool part_read(struct part *p, const char *name, size_t limit, struct buf *out,
			struct err *e);
