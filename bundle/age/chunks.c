#include "bundle/age/chunks.h"

static uint64_t start_of(uint64_t index)
{
	return AGE_NONCE_SIZE + index * AGE_SEALED_CHUNK_SIZE;
}

bool age_chunks_read(const struct age_chunks *c, uint64_t offset, uint8_t *into, size_t len,
		     struct err *e)
{
	SCOPED_FREE uint8_t *chunk = malloc(AGE_SEALED_CHUNK_SIZE);

	if (!chunk)
		return err_memory(e);
	for (size_t done = 0; done < len;) {
		const uint64_t index = (offset + done) / AGE_CHUNK_SIZE, start = start_of(index);
		const size_t size = MIN(subtract_capped(c->size, start), AGE_SEALED_CHUNK_SIZE);
		const struct span bytes =
			span_slice(SPAN(chunk, subtract_capped(size, AGE_TAG_SIZE)),
				   (offset + done) % AGE_CHUNK_SIZE, len - done);
		if (bytes.len == 0)
			return err_set(e, ERR_DAMAGED, "its plaintext ends early");
		if (!reader_read(c->file, c->offset + start, chunk, size, e))
			return false;
		if (!age_chunk_open(c->key, index, start + size == c->size, SPAN(chunk, size),
				    chunk))
			return err_set(e, ERR_DAMAGED, "chunk %lu does not decrypt", index);
		memcpy(into + done, bytes.data, bytes.len);
		done += bytes.len;
	}
	return true;
}

void age_chunks_prefetch(const struct age_chunks *c, uint64_t offset, uint64_t end)
{
	const uint64_t from = start_of(offset / AGE_CHUNK_SIZE);
	const uint64_t to = MIN(start_of(divide_up(end, AGE_CHUNK_SIZE)), c->size);

	if (c->file.prefetch)
		c->file.prefetch(c->file.context, c->offset + from, subtract_capped(to, from));
}
