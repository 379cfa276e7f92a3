/* Compressing a stream into independent zstd frames, on all cores, into a payload. */
#pragma once

#include <zstd.h>

#include "bundle/age/payload.h"
#include "bundle/part/seek_table.h"

/* Where the content of an entry comes from. */
struct source {
	/*
	 * Fills `into` with the bytes at `offset`. Setting *len lower says that the source has
	 * ended; the rest is then zeros, and it is not asked again if it is sequential.
	 */
	bool (*read)(void *context, uint64_t offset, uint8_t *into, size_t *len, struct err *e);
	void *context;
	/* If set, the source is read in order, by one thread at a time; else by many at once. */
	bool sequential;
};

/* A source that borrows `bytes`. */
struct source source_of_span(struct span *bytes);

/* One thread's buffers. */
struct frame_tools {
	ZSTD_CCtx *zstd;
	struct buf plain, packed;
	struct payload_batch batch;
};

struct frame_writer {
	struct payload_writer payload;
	struct seek_table table;
	struct frame_tools open; /* `plain` gathers small writes for the next frame */
};

void frame_writer_release(struct frame_writer *w);

/* How many bytes of plaintext have been written. */
uint64_t frames_position(const struct frame_writer *w);

/* After a failure of any of these the writer can only be released. */

MUST_USE bool frames_write(struct frame_writer *w, struct span bytes, struct err *e);
MUST_USE bool frames_copy(struct frame_writer *w, struct source source, uint64_t len,
			  struct err *e);
/* Makes what comes next start a frame. */
MUST_USE bool frames_close(struct frame_writer *w, struct err *e);
/* After frames_close, adds a frame that is compressed already. */
MUST_USE bool frames_add_packed(struct frame_writer *w, struct span frame, struct err *e);
/* Writes `bytes` as the last frame, then the seek table, and ends the payload. */
MUST_USE bool frames_finish(struct frame_writer *w, struct span bytes, struct err *e);
