/* zstd's seek table: the skippable frame that ends a part and lists the sizes of its frames. */
#pragma once

#include "base/data/reader.h"
#include "base/data/vec.h"

#define FRAME_SIZE_MAX (4 * MIB)
#define FRAMES_MAX (UINT64_C(1) << 21)

/* What vouches for some bytes, strongest first. Only salvaging knows of any but the first. */
enum proof { PROOF_SIGNATURE, PROOF_CIPHER, PROOF_NONE };

static inline enum proof proof_weaker(enum proof a, enum proof b)
{
	return a > b ? a : b;
}

struct seek_frame {
	uint64_t plain_offset, packed_offset;
	uint32_t plain_size, packed_size;
	enum proof proof;
	bool is_cut; /* it is the start of a frame whose rest is damaged */
};

struct seek_table {
	struct seek_frame *items;
	size_t len, capacity;
};

void seek_table_release(struct seek_table *t);

MUST_USE bool seek_table_add(struct seek_table *t, uint64_t plain_size, uint64_t packed_size,
			     struct err *e);
uint64_t seek_table_plain_size(const struct seek_table *t);
/* The frame that holds that byte of the plaintext, or NULL. */
const struct seek_frame *seek_table_find(const struct seek_table *t, uint64_t offset);
void seek_table_format(struct buf *out, const struct seek_table *t);

/* Reads the table at the end of `size` bytes, whose frames it must account for exactly. */
MUST_USE bool seek_table_parse(struct reader stream, uint64_t size, struct seek_table *out,
			       struct err *e);
