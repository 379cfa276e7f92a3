#include "base/data/buf.h"

#include <stdarg.h>
#include <stdio.h>

void buf_release(struct buf *b)
{
	free(b->data);
	*b = (struct buf){ 0 };
}

bool buf_check(const struct buf *b, struct err *e)
{
	return !b->failed || err_memory(e);
}

uint8_t *buf_extend(struct buf *b, size_t len)
{
	b->failed = b->failed || len > SIZE_MAX / 4 - b->len;
	if (b->failed)
		return NULL;
	if (b->len + len >= b->capacity) {
		const size_t capacity = MAX(b->len + len + 64, b->capacity + b->capacity / 2);
		uint8_t *grown = realloc(b->data, capacity);
		b->failed = !grown;
		if (!grown)
			return NULL;
		b->data = grown;
		b->capacity = capacity;
	}
	b->len += len;
	b->data[b->len] = 0;
	return b->data + b->len - len;
}

void buf_truncate(struct buf *b, size_t len)
{
	if (len < b->len) {
		b->len = len;
		b->data[len] = 0;
	}
}

void buf_drop_front(struct buf *b, size_t len)
{
	const struct span kept = span_from(buf_span(b), len);
	if (kept.len > 0)
		memmove(b->data, kept.data, kept.len);
	buf_truncate(b, kept.len);
}

void buf_add(struct buf *b, struct span bytes)
{
	uint8_t *into = buf_extend(b, bytes.len);
	if (into && bytes.len > 0)
		memcpy(into, bytes.data, bytes.len);
}

void buf_add_text(struct buf *b, const char *text)
{
	buf_add(b, span_of(text));
}

void buf_add_byte(struct buf *b, uint8_t byte)
{
	buf_add(b, SPAN(&byte, 1));
}

void buf_add_zeros(struct buf *b, size_t count)
{
	uint8_t *into = buf_extend(b, count);
	if (into)
		memset(into, 0, count);
}

void buf_add_le(struct buf *b, uint64_t value, size_t width)
{
	uint8_t *into = buf_extend(b, width);
	if (into)
		store_le(into, value, width);
}

void buf_printf(struct buf *b, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	const int len = vsnprintf(NULL, 0, format, args);
	va_end(args);
	char *into = (char *)buf_extend(b, len < 0 ? SIZE_MAX : (size_t)len);
	if (!into)
		return;
	va_start(args, format);
	vsnprintf(into, (size_t)len + 1, format, args);
	va_end(args);
}

void buf_pad(struct buf *b, size_t unit)
{
	buf_add_zeros(b, round_up(b->len, unit) - b->len);
}
