#include "bundle/part/seek_table.h"

#include <inttypes.h>
#include <zstd.h>

#include "base/data/units.h"

#define SKIPPABLE_MAGIC UINT32_C(0x184d2a5e)
#define SEEKABLE_MAGIC UINT32_C(0x8f92eab1)

enum { HEADER_SIZE = 8, FOOTER_SIZE = 9, HAS_CHECKSUMS = 0x80, RESERVED_BITS = 0x7c };

void seek_table_release(struct seek_table *t)
{
	VEC_RELEASE(t);
}

uint64_t seek_table_plain_size(const struct seek_table *t)
{
	const struct seek_frame *last = VEC_LAST(t);
	return last ? last->plain_offset + last->plain_size : 0;
}

const struct seek_frame *seek_table_find(const struct seek_table *t, uint64_t offset)
{
	const struct seek_frame *f = VEC_FLOOR(t, plain_offset, offset);
	return f && offset - f->plain_offset < f->plain_size ? f : NULL;
}

static uint64_t packed_total(const struct seek_table *t)
{
	const struct seek_frame *last = VEC_LAST(t);
	return last ? last->packed_offset + last->packed_size : 0;
}

bool seek_table_add(struct seek_table *t, uint64_t plain_size, uint64_t packed_size, struct err *e)
{
	if (t->len >= FRAMES_MAX)
		return err_set(e, EFBIG, "a part has more than the limit of %" PRIu64 " frames",
			       FRAMES_MAX);
	const struct seek_frame next = { seek_table_plain_size(t), packed_total(t),
					 (uint32_t)plain_size, (uint32_t)packed_size };
	return VEC_PUSH(t, e, next);
}

void seek_table_format(struct buf *out, const struct seek_table *t)
{
	buf_add_le(out, SKIPPABLE_MAGIC, 4);
	buf_add_le(out, t->len * 8 + FOOTER_SIZE, 4);
	VEC_EACH(f, t) {
		buf_add_le(out, f->packed_size, 4);
		buf_add_le(out, f->plain_size, 4);
	}
	buf_add_le(out, t->len, 4);
	buf_add_byte(out, 0);
	buf_add_le(out, SEEKABLE_MAGIC, 4);
}

static bool parse_entries(struct cursor *c, uint64_t count, size_t entry_size, struct seek_table *t,
			  struct err *e)
{
	for (; count > 0; count--) {
		const uint32_t packed = cursor_le32(c);
		const uint32_t plain = cursor_le32(c);
		cursor_take(c, entry_size - 8);
		if (plain == 0 || plain > FRAME_SIZE_MAX || packed == 0 ||
		    packed > ZSTD_compressBound(FRAME_SIZE_MAX))
			return err_set(e, ERR_DAMAGED,
				       "a frame claims %s, stored in %s; the limit is %s",
				       size_phrase(plain).text, size_phrase(packed).text,
				       size_phrase(FRAME_SIZE_MAX).text);
		if (!seek_table_add(t, plain, packed, e))
			return false;
	}
	return true;
}

bool seek_table_parse(struct reader stream, uint64_t size, struct seek_table *out, struct err *e)
{
	uint8_t footer[FOOTER_SIZE] = { 0 };
	if (size >= FOOTER_SIZE &&
	    !reader_read(stream, size - FOOTER_SIZE, footer, sizeof footer, e))
		return false;
	struct cursor c = { .rest = SPAN_OF_ARRAY(footer) };
	const uint64_t count = cursor_le32(&c);
	const uint64_t flags = cursor_le(&c, 1);
	if (cursor_le32(&c) != SEEKABLE_MAGIC || (flags & RESERVED_BITS))
		return err_set(e, ERR_DAMAGED, "it has no zstd seek table");
	const size_t entry_size = flags & HAS_CHECKSUMS ? 12 : 8;
	const uint64_t len = HEADER_SIZE + count * entry_size + FOOTER_SIZE;
	if (count == 0 || count > FRAMES_MAX || len > size)
		return err_set(e, ERR_DAMAGED, "its seek table claims %" PRIu64 " frames", count);

	SCOPED(buf) bytes = { 0 };
	SCOPED(seek_table) t = { 0 };
	if (!reader_add(stream, size - len, len, &bytes, e))
		return false;
	c = cursor_at(buf_span(&bytes), 0);
	const bool framed =
		cursor_le32(&c) == SKIPPABLE_MAGIC && cursor_le32(&c) == len - HEADER_SIZE;
	if (framed && !parse_entries(&c, count, entry_size, &t, e))
		return false;
	if (!framed || packed_total(&t) != size - len)
		return err_set(e, ERR_DAMAGED, "its seek table does not match its frames");
	*out = TAKE(t);
	return true;
}
