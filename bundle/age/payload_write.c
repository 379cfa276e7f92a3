/*
 * Blocks and chunks do not line up, so the chunk that straddles two batches is sealed by both
 * of their threads. Key, nonce and plaintext are the same each time, and so is the result: a
 * chunk is handed out only once it is known whether it is the last.
 */
#include "bundle/age/payload.h"

#include "base/sys/io.h"

/* Written bytes further back than this are waited for, and dropped from the page cache. */
#define WRITE_BEHIND (32 * MIB)

bool sink_make_room(const struct sink *sink, uint64_t size, struct err *e)
{
	return !sink->make_room || sink->make_room(sink->context, size, e);
}

void payload_writer_release(struct payload_writer *w)
{
	age_key_release(&w->key);
	buf_release(&w->pending);
	buf_release(&w->hash_lines);
	*w = (struct payload_writer){ 0 };
}

void payload_batch_release(struct payload_batch *b)
{
	buf_release(&b->bytes);
}

bool payload_writer_begin(struct payload_writer *w, struct sink sink, struct err *e)
{
	*w = (struct payload_writer){ .sink = sink, .hash_lock = PTHREAD_MUTEX_INITIALIZER };
	if (!age_key_new(&w->key, e))
		return false;
	randombytes_buf(w->nonce, sizeof w->nonce);
	age_key_set_nonce(&w->key, w->nonce);
	return true;
}

static uint64_t chunk_at(uint64_t payload_offset)
{
	return subtract_capped(payload_offset, AGE_NONCE_SIZE) / AGE_SEALED_CHUNK_SIZE;
}

/* Where in the payload the bytes of a batch that starts at `start` begin. */
static uint64_t batch_origin(uint64_t start)
{
	return start == 0 ? 0 : AGE_NONCE_SIZE + chunk_at(start) * AGE_SEALED_CHUNK_SIZE;
}

static uint64_t sealable_size(uint64_t plain_size, bool is_last)
{
	const uint64_t chunks = MAX(divide_up(plain_size, AGE_CHUNK_SIZE), 1);
	if (is_last)
		return AGE_NONCE_SIZE + plain_size + chunks * AGE_TAG_SIZE;
	return round_down(AGE_NONCE_SIZE + (chunks - 1) * AGE_SEALED_CHUNK_SIZE,
			  PAYLOAD_BLOCK_SIZE);
}

bool payload_append(struct payload_writer *w, struct span plain, bool is_last,
		    struct payload_batch *batch, struct err *e)
{
	buf_add(&w->pending, plain);
	w->plain_size += plain.len;
	batch->start = w->size;
	batch->end = sealable_size(w->plain_size, is_last);
	batch->is_last = is_last;
	if (batch->end == batch->start)
		return buf_check(&w->pending, e);

	const uint64_t first = chunk_at(batch->start);
	buf_truncate(&batch->bytes, 0);
	if (batch->start == 0)
		buf_add(&batch->bytes, SPAN_OF_ARRAY(w->nonce));
	for (uint64_t i = 0; first + i <= chunk_at(batch->end - 1); i++) {
		buf_add(&batch->bytes,
			span_slice(buf_span(&w->pending), i * AGE_CHUNK_SIZE, AGE_CHUNK_SIZE));
		buf_add_zeros(&batch->bytes, AGE_TAG_SIZE);
	}
	buf_drop_front(&w->pending, (chunk_at(batch->end) - first) * AGE_CHUNK_SIZE);
	w->size = batch->end;
	return buf_check(&w->pending, e) && buf_check(&batch->bytes, e) &&
	       sink_make_room(&w->sink, w->offset + w->size, e);
}

static bool record_hash(struct payload_writer *w, uint64_t index, struct span block, struct err *e)
{
	const struct hash hash = hash_of(block);
	const size_t at = index * PAYLOAD_HASH_LINE_SIZE;
	pthread_mutex_lock(&w->hash_lock);
	buf_add_zeros(&w->hash_lines,
		      subtract_capped(at + PAYLOAD_HASH_LINE_SIZE, w->hash_lines.len));
	const bool fits = buf_check(&w->hash_lines, e);
	if (fits) {
		memcpy(w->hash_lines.data + at, hash.hex, HASH_HEX_LEN);
		memcpy(w->hash_lines.data + at + HASH_HEX_LEN, "  -\n", 4);
	}
	pthread_mutex_unlock(&w->hash_lock);
	return fits;
}

/* Keeps a large bundle from filling the page cache with dirty pages. */
static bool write_behind(int fd, uint64_t start, uint64_t len, struct err *e)
{
	sync_file_range(fd, (off_t)start, (off_t)len, SYNC_FILE_RANGE_WRITE);
	if (start < WRITE_BEHIND + PAYLOAD_BLOCK_SIZE)
		return true;
	/* The overlap covers pages, and large folios, that straddle two batches. */
	const off_t old = (off_t)(start - WRITE_BEHIND - PAYLOAD_BLOCK_SIZE);
	const off_t old_len = (off_t)(len + PAYLOAD_BLOCK_SIZE);
	/* The wait consumes a write error, which fsync would then not report. */
	if (sync_file_range(fd, old, old_len, SYNC_FILE_RANGE_WRITE_AND_WAIT) != 0 &&
	    (errno == EIO || errno == ENOSPC || errno == EDQUOT))
		return err_errno(e, "cannot write");
	posix_fadvise(fd, old, old_len, POSIX_FADV_DONTNEED);
	return true;
}

bool payload_write(struct payload_writer *w, struct payload_batch *batch, struct err *e)
{
	if (batch->end == batch->start)
		return true;
	uint64_t index = chunk_at(batch->start);
	for (size_t at = batch->start == 0 ? AGE_NONCE_SIZE : 0; at < batch->bytes.len;
	     at += AGE_SEALED_CHUNK_SIZE) {
		const size_t len = MIN(batch->bytes.len - at, AGE_SEALED_CHUNK_SIZE);
		age_chunk_seal(&w->key, index++, batch->is_last && at + len == batch->bytes.len,
			       batch->bytes.data + at, len - AGE_TAG_SIZE);
	}
	const struct span sealed =
		span_slice(buf_span(&batch->bytes), batch->start - batch_origin(batch->start),
			   batch->end - batch->start);
	for (size_t at = 0; at < sealed.len; at += PAYLOAD_BLOCK_SIZE)
		if (!record_hash(w, (batch->start + at) / PAYLOAD_BLOCK_SIZE,
				 span_slice(sealed, at, PAYLOAD_BLOCK_SIZE), e))
			return false;
	return io_write_at(w->sink.fd, w->offset + batch->start, sealed, e) &&
	       write_behind(w->sink.fd, w->offset + batch->start, sealed.len, e);
}

bool payload_copy(struct payload_writer *w, struct reader plain, uint64_t start, uint64_t end,
		  struct err *e)
{
	SCOPED(payload_batch) batch = { 0 };
	SCOPED(buf) bytes = { 0 };

	for (uint64_t at = start; at < end; at += bytes.len) {
		buf_truncate(&bytes, 0);
		if (!reader_add(plain, at, MIN(PAYLOAD_BLOCK_SIZE, end - at), &bytes, e) ||
		    !payload_append(w, buf_span(&bytes), false, &batch, e) ||
		    !payload_write(w, &batch, e))
			return false;
	}
	return true;
}
