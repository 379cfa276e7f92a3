/*
 * A growing byte buffer, always followed by a NUL. A failed allocation is permanent and makes
 * later calls do nothing: build the whole thing, then call buf_check once.
 */
#pragma once

#include "base/data/span.h"
#include "base/err.h"

struct buf {
	uint8_t *data;
	size_t len, capacity;
	bool failed;
};

void buf_release(struct buf *b);
MUST_USE bool buf_check(const struct buf *b, struct err *e);

/* Adds `len` bytes for the caller to fill. Returns their start, or NULL. */
uint8_t *buf_extend(struct buf *b, size_t len);
void buf_truncate(struct buf *b, size_t len);
void buf_drop_front(struct buf *b, size_t len);

void buf_add(struct buf *b, struct span bytes);
void buf_add_text(struct buf *b, const char *text);
void buf_add_byte(struct buf *b, uint8_t byte);
void buf_add_zeros(struct buf *b, size_t count);
void buf_add_le(struct buf *b, uint64_t value, size_t width);
PRINTF(2, 3) void buf_printf(struct buf *b, const char *format, ...);
/* Adds zeros until the length is a multiple of `unit`. */
void buf_pad(struct buf *b, size_t unit);

static inline struct span buf_span(const struct buf *b)
{
	return SPAN(b->data, b->len);
}

static inline const char *buf_text(const struct buf *b)
{
	return b->data ? (const char *)b->data : "";
}

/* Writes a little-endian integer into a record of fixed layout. */
static inline void store_le(uint8_t *at, uint64_t value, size_t width)
{
	for (size_t i = 0; i < width; i++)
		at[i] = (uint8_t)(value >> (8 * i));
}
