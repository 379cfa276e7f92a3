/*
 * The payload of a part: an age nonce and chunks, with the hash of each MiB of them. Both
 * directions work block by block, so that any number of threads can share the work.
 */
#pragma once

#include <pthread.h>

#include "base/data/reader.h"
#include "bundle/age/cipher.h"
#include "bundle/hash.h"

#define PAYLOAD_BLOCK_SIZE MIB
/* A hash as b2sum prints it for standard input: the hex, two spaces, '-', a newline. */
enum { PAYLOAD_HASH_LINE_SIZE = HASH_HEX_LEN + 4 };

/* Where a payload lies, and what it must hash to. Every member is borrowed. */
struct payload {
	struct reader file;
	uint64_t offset, size;
	struct span hash_lines;
	const struct age_key *key; /* not needed to check hashes */
	bool is_cut;		   /* its last chunks are missing */
};

/* One thread's view of a payload. */
struct payload_view {
	const struct payload *payload;
	struct buf block, chunk;	   /* the last of each that was read; may be empty */
	uint64_t block_index, chunk_index; /* their numbers in the payload */
};

void payload_view_release(struct payload_view *v);

/* Reads bytes of the payload as it is stored. No block is used before its hash has matched. */
MUST_USE bool payload_read_sealed(struct payload_view *v, uint64_t offset, uint8_t *into,
				  size_t len, struct err *e);
/* Reads the nonce and completes `key` with it. */
MUST_USE bool payload_start(const struct payload *p, struct age_key *key, uint64_t *plain_size,
			    struct err *e);
/* The plaintext, after payload_start. */
struct reader payload_plaintext(struct payload_view *v);

/* Says that the plaintext from `offset` to `end`, which may be UINT64_MAX, is about to be read. */
void payload_prefetch(const struct payload *p, uint64_t offset, uint64_t end);

/* Checks every block, on all cores. */
MUST_USE bool payload_verify(const struct payload *p, struct err *e);

/* A file that is being written. */
struct sink {
	int fd;
	/* Optional: called before the file grows to `size`, never by two threads at once. */
	bool (*make_room)(void *context, uint64_t size, struct err *e);
	void *context;
	unsigned workers_max; /* that compress for it at once, each with its buffers; 0 for any */
};

MUST_USE bool sink_make_room(const struct sink *sink, uint64_t size, struct err *e);

struct payload_writer {
	struct sink sink;
	uint64_t offset; /* of the payload in the file */
	struct age_key key;
	uint8_t nonce[AGE_NONCE_SIZE];
	uint64_t plain_size; /* appended so far */
	struct buf pending;  /* the last of the plaintext: chunks that a block still needs */
	uint64_t size;	     /* of the payload that has been handed out in batches */
	pthread_mutex_t hash_lock;
	struct buf hash_lines;
};

/* Whole blocks that one thread has to encrypt, hash and write. */
struct payload_batch {
	uint64_t start, end; /* in the payload */
	bool is_last;
	struct buf bytes; /* the chunks that the blocks overlap, with room for their tags */
};

void payload_writer_release(struct payload_writer *w);
void payload_batch_release(struct payload_batch *b);

/* Makes a fresh file key and nonce. Set `offset` before the first append. */
MUST_USE bool payload_writer_begin(struct payload_writer *w, struct sink sink, struct err *e);

/*
 * Appends plaintext; calls must be made in order, one at a time. The blocks that the call completes
 * go to `batch`. The caller passes each batch to payload_write, in any order.
 */
MUST_USE bool payload_append(struct payload_writer *w, struct span plain, bool is_last,
			     struct payload_batch *batch, struct err *e);
MUST_USE bool payload_write(struct payload_writer *w, struct payload_batch *batch, struct err *e);
/* Appends and writes the bytes of `plain` from `start` to `end`, which are not the last. */
MUST_USE bool payload_copy(struct payload_writer *w, struct reader plain, uint64_t start,
			   uint64_t end, struct err *e);
