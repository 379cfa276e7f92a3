#include "base/data/read_cache.h"

#define BLOCK_BYTES (256 * KIB)

void read_cache_release(struct read_cache *c)
{
	ARRAY_EACH(block, c->blocks)
		buf_release(&block->bytes);
}

/* Empty if the source does not have the whole block, as at its end. */
static struct span block_at(struct read_cache *c, uint64_t offset)
{
	struct cached_block *oldest = c->blocks;

	ARRAY_EACH(block, c->blocks) {
		if (block->last_use > 0 && block->offset == offset) {
			block->last_use = ++c->uses;
			return buf_span(&block->bytes);
		}
		oldest = block->last_use < oldest->last_use ? block : oldest;
	}
	oldest->offset = offset;
	oldest->last_use = ++c->uses;
	buf_truncate(&oldest->bytes, 0);
	if (!reader_add(c->source, offset, BLOCK_BYTES, &oldest->bytes, ERR_IGNORED))
		buf_release(&oldest->bytes);
	return buf_span(&oldest->bytes);
}

static bool read_cached(void *context, uint64_t offset, uint8_t *into, size_t len, struct err *e)
{
	struct read_cache *c = context;
	const struct span bytes =
		span_slice(block_at(c, round_down(offset, BLOCK_BYTES)), offset % BLOCK_BYTES, len);

	if (len == 0 || bytes.len < len)
		return reader_read(c->source, offset, into, len, e);
	memcpy(into, bytes.data, len);
	return true;
}

struct reader read_cache_over(struct read_cache *c, struct reader source)
{
	c->source = source;
	return (struct reader){ read_cached, c };
}
