/* Random access to bytes that may be in a file, a buffer, a bundle or a process. */
#pragma once

#include "base/data/buf.h"

struct reader {
	/* Fills all of `into` or fails; ENODATA says that the bytes are not there. */
	bool (*read)(void *context, uint64_t offset, uint8_t *into, size_t len, struct err *e);
	void *context;
	/* Optional: a hint that this range is about to be read whole. */
	void (*prefetch)(void *context, uint64_t offset, uint64_t len);
};

/* The reader borrows the span or the descriptor, which must outlive it. */
struct reader reader_of_span(struct span *bytes);
struct reader reader_of_fd(int *fd);

MUST_USE bool reader_read(struct reader r, uint64_t offset, void *into, size_t len, struct err *e);
/* Adds the bytes to `out`. The caller must have checked `len` against a limit. */
MUST_USE bool reader_add(struct reader r, uint64_t offset, size_t len, struct buf *out,
			 struct err *e);
/* A little-endian integer of `width` bytes. */
MUST_USE bool reader_le(struct reader r, uint64_t offset, size_t width, uint64_t *out);
/* Adds a NUL-terminated string of under `limit` bytes, never reading into a page beyond it. */
MUST_USE bool reader_add_string(struct reader r, uint64_t offset, size_t limit, struct buf *out);

/* A view of `whole` in which `start` is offset 0. */
struct window {
	struct reader whole;
	uint64_t start;
};

struct reader reader_of_window(struct window *w);
