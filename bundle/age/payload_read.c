#include "bundle/age/payload.h"

#include <inttypes.h>

#include "base/sys/parallel.h"

void payload_view_release(struct payload_view *v)
{
	buf_release(&v->block);
	buf_release(&v->chunk);
}

static bool load_block(struct payload_view *v, uint64_t index, struct err *e)
{
	const struct payload *p = v->payload;
	if (v->block.len > 0 && v->block_index == index)
		return true;
	const uint64_t start = index * PAYLOAD_BLOCK_SIZE;
	buf_truncate(&v->block, 0);
	if (!reader_add(p->file, p->offset + start, MIN(p->size - start, PAYLOAD_BLOCK_SIZE),
			&v->block, e))
		return e->code == ENODATA ? err_set(e, ERR_DAMAGED, "it is cut short") : false;

	const struct hash hash = hash_of(buf_span(&v->block));
	if (!span_is(span_slice(p->hash_lines, index * PAYLOAD_HASH_LINE_SIZE, HASH_HEX_LEN),
		     hash.hex)) {
		buf_truncate(&v->block, 0);
		return err_set(e, ERR_DAMAGED, "block %" PRIu64 " does not match its hash", index);
	}
	v->block_index = index;
	return true;
}

bool payload_read_sealed(struct payload_view *v, uint64_t offset, uint8_t *into, size_t len,
			 struct err *e)
{
	if (add_capped(offset, len) > v->payload->size)
		return err_set(e, ERR_DAMAGED, "it is cut short");
	for (size_t done = 0; done < len;) {
		if (!load_block(v, (offset + done) / PAYLOAD_BLOCK_SIZE, e))
			return false;
		const struct span bytes = span_slice(
			buf_span(&v->block), (offset + done) % PAYLOAD_BLOCK_SIZE, len - done);
		memcpy(into + done, bytes.data, bytes.len);
		done += bytes.len;
	}
	return true;
}

bool payload_start(const struct payload *p, struct age_key *key, uint64_t *plain_size,
		   struct err *e)
{
	SCOPED(payload_view) v = { .payload = p };
	uint8_t nonce[AGE_NONCE_SIZE];
	if (!age_plain_size(p->size, plain_size))
		return err_set(e, ERR_DAMAGED, "its length is not that of an age payload");
	if (!payload_read_sealed(&v, 0, nonce, sizeof nonce, e))
		return false;
	age_key_set_nonce(key, nonce);
	return true;
}

static bool load_chunk(struct payload_view *v, uint64_t index, struct err *e)
{
	const struct payload *p = v->payload;
	if (v->chunk.len > 0 && v->chunk_index == index)
		return true;
	const uint64_t start = AGE_NONCE_SIZE + index * AGE_SEALED_CHUNK_SIZE;
	const size_t len = MIN(subtract_capped(p->size, start), AGE_SEALED_CHUNK_SIZE);
	buf_truncate(&v->chunk, 0);
	uint8_t *chunk = buf_extend(&v->chunk, len);
	if (!chunk)
		return err_memory(e);
	const bool is_last = start + len == p->size && !p->is_cut;
	const bool opened = payload_read_sealed(v, start, chunk, len, e) &&
			    (age_chunk_open(p->key, index, is_last, SPAN(chunk, len), chunk) ||
			     err_set(e, ERR_DAMAGED, "chunk %" PRIu64 " does not decrypt", index));
	buf_truncate(&v->chunk, opened ? len - AGE_TAG_SIZE : 0);
	v->chunk_index = index;
	return opened;
}

static bool read_plaintext(void *context, uint64_t offset, uint8_t *into, size_t len, struct err *e)
{
	struct payload_view *v = context;
	for (size_t done = 0; done < len;) {
		if (!load_chunk(v, (offset + done) / AGE_CHUNK_SIZE, e))
			return false;
		const struct span bytes = span_slice(buf_span(&v->chunk),
						     (offset + done) % AGE_CHUNK_SIZE, len - done);
		if (bytes.len == 0)
			return err_set(e, ERR_DAMAGED, "its plaintext ends early");
		memcpy(into + done, bytes.data, bytes.len);
		done += bytes.len;
	}
	return true;
}

struct reader payload_plaintext(struct payload_view *v)
{
	return (struct reader){ read_plaintext, v };
}

void payload_prefetch(const struct payload *p, uint64_t offset, uint64_t end)
{
	const uint64_t from =
		round_down(offset / AGE_CHUNK_SIZE * AGE_SEALED_CHUNK_SIZE, PAYLOAD_BLOCK_SIZE);
	const uint64_t chunks = divide_up(MIN(end, p->size), AGE_CHUNK_SIZE);
	const uint64_t to =
		MIN(round_up(AGE_NONCE_SIZE + chunks * AGE_SEALED_CHUNK_SIZE, PAYLOAD_BLOCK_SIZE),
		    p->size);
	if (p->file.prefetch)
		p->file.prefetch(p->file.context, p->offset + from, subtract_capped(to, from));
}

static bool verify_blocks(struct tasks *t, void *context, struct err *e)
{
	SCOPED(payload_view) v = { .payload = context };
	for (uint64_t index = 0; tasks_take(t, &index);)
		if (!load_block(&v, index, e))
			return false;
	return true;
}

bool payload_verify(const struct payload *p, struct err *e)
{
	struct payload shared = *p;
	payload_prefetch(p, 0, UINT64_MAX);
	return parallel_run(divide_up(p->size, PAYLOAD_BLOCK_SIZE), verify_blocks, &shared, e);
}
