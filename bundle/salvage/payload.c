#include "bundle/salvage/payload.h"

#include "base/sys/parallel.h"

void proofs_release(struct proofs *p)
{
	VEC_RELEASE(&p->chunks);
}

enum proof proofs_of(const struct proofs *p, uint64_t offset, uint64_t len)
{
	enum proof weakest = PROOF_SIGNATURE;

	if (add_capped(offset, len) > p->plain_size)
		return PROOF_NONE;
	for (uint64_t n = offset / AGE_CHUNK_SIZE; n * AGE_CHUNK_SIZE < offset + len; n++)
		weakest = proof_weaker(weakest, p->chunks.items[n]);
	return weakest;
}

uint64_t proofs_run(const struct proofs *p, uint64_t offset, uint64_t len)
{
	uint64_t end = offset;

	while (end < offset + len && proofs_of(p, end, 1) != PROOF_NONE)
		end = round_down(end, AGE_CHUNK_SIZE) + AGE_CHUNK_SIZE;
	return MIN(end - offset, len);
}

static bool hash_blocks(struct tasks *tasks, void *context, struct err *e)
{
	struct part *p = context;
	SCOPED(buf) block = { 0 };

	for (uint64_t n = 0; tasks_take(tasks, &n);) {
		const uint64_t start = n * PAYLOAD_BLOCK_SIZE;
		uint8_t *line = p->hash_lines.data + n * PAYLOAD_HASH_LINE_SIZE;
		buf_truncate(&block, 0);
		if (!reader_add(p->payload.file, p->payload.offset + start,
				MIN(p->payload.size - start, PAYLOAD_BLOCK_SIZE), &block, e))
			return false;
		const struct hash hash = hash_of(buf_span(&block));
		memcpy(line, hash.hex, HASH_HEX_LEN);
		memcpy(line + HASH_HEX_LEN, "  -\n", PAYLOAD_HASH_LINE_SIZE - HASH_HEX_LEN);
	}
	return true;
}

static uint64_t block_count(const struct payload *p)
{
	return divide_up(p->size, PAYLOAD_BLOCK_SIZE);
}

static bool block_is_signed(const struct payload *p, struct span signed_lines, uint64_t n)
{
	return span_equal(span_slice(p->hash_lines, n * PAYLOAD_HASH_LINE_SIZE, HASH_HEX_LEN),
			  span_slice(signed_lines, n * PAYLOAD_HASH_LINE_SIZE, HASH_HEX_LEN));
}

static void note_fault(struct damage_log *log, const struct part *p, uint64_t start, uint64_t end,
		       const char *why)
{
	damage_note(log, (struct damage){ DAMAGE_FAULT, part_name(p->id),
					  .offset = number_of(p->payload.offset + start),
					  .size_bytes = number_of(end - start), .why = why });
}

static void note_bad_blocks(const struct part *p, struct span signed_lines, struct damage_log *log)
{
	for (uint64_t first = 0, n = 0; n < block_count(&p->payload); first = ++n) {
		while (n < block_count(&p->payload) &&
		       !block_is_signed(&p->payload, signed_lines, n))
			n++;
		if (n > first)
			note_fault(log, p, first * PAYLOAD_BLOCK_SIZE,
				   MIN(n * PAYLOAD_BLOCK_SIZE, p->payload.size),
				   "they do not match their signed hashes");
	}
}

bool payload_survey(struct part *p, struct reader file, uint64_t file_size,
		    const struct payload_claim *claim, struct buf *signed_lines,
		    struct damage_log *log, struct err *e)
{
	const uint64_t size = MIN(claim->size, subtract_capped(file_size, claim->offset));
	const uint64_t whole_chunks =
		round_down(subtract_capped(size, AGE_NONCE_SIZE), AGE_SEALED_CHUNK_SIZE);
	uint64_t plain_size = 0;

	p->payload = (struct payload){ file, claim->offset, size, .key = &p->key };
	if (size < claim->size)
		note_fault(log, p, size, claim->size, "the file ends before them");
	p->payload.is_cut = size < claim->size || !age_plain_size(size, &plain_size);
	if (p->payload.is_cut && whole_chunks == 0)
		return err_set(e, ERR_DAMAGED, "too little of it is left to decrypt");
	if (p->payload.is_cut)
		p->payload.size = AGE_NONCE_SIZE + whole_chunks;

	if (!buf_extend(&p->hash_lines, block_count(&p->payload) * PAYLOAD_HASH_LINE_SIZE))
		return err_memory(e);
	p->payload.hash_lines = buf_span(&p->hash_lines);
	payload_prefetch(&p->payload, 0, UINT64_MAX);
	if (!parallel_run(block_count(&p->payload), hash_blocks, p, e))
		return false;
	/* An intact payload gives its block list back. */
	if (text_equal(claim->blake2b, hash_of(p->payload.hash_lines).hex))
		buf_add(signed_lines, p->payload.hash_lines);
	else if (text_equal(claim->blake2b, hash_of(claim->block_list).hex))
		buf_add(signed_lines, claim->block_list);
	if (signed_lines->len > 0)
		note_bad_blocks(p, buf_span(signed_lines), log);
	return buf_check(signed_lines, e);
}

static bool prove_chunk(struct part *p, struct span signed_lines, uint64_t n, enum proof *out,
			struct err *e)
{
	const uint64_t start = AGE_NONCE_SIZE + n * AGE_SEALED_CHUNK_SIZE;
	const uint64_t last = MIN(start + AGE_SEALED_CHUNK_SIZE, p->payload.size) - 1;
	uint8_t byte = 0;

	if (block_is_signed(&p->payload, signed_lines, start / PAYLOAD_BLOCK_SIZE) &&
	    block_is_signed(&p->payload, signed_lines, last / PAYLOAD_BLOCK_SIZE))
		*out = PROOF_SIGNATURE;
	else if (reader_read(payload_plaintext(&p->view.payload), n * AGE_CHUNK_SIZE, &byte, 1, e))
		*out = PROOF_CIPHER;
	else
		*out = PROOF_NONE;
	return *out != PROOF_NONE || err_is_damage(e);
}

/* An accident breaks a tag as well as a hash. Only someone with the key can mend the tag. */
static bool block_is_forged(const struct payload *p, struct span signed_lines,
			    const struct proofs *proofs, uint64_t n)
{
	const uint64_t start = subtract_capped(n * PAYLOAD_BLOCK_SIZE, AGE_NONCE_SIZE);
	const uint64_t end = MIN((n + 1) * PAYLOAD_BLOCK_SIZE, p->size) - AGE_NONCE_SIZE;

	if (block_is_signed(p, signed_lines, n) || (p->is_cut && n + 1 == block_count(p)))
		return false;
	for (uint64_t i = start / AGE_SEALED_CHUNK_SIZE; i * AGE_SEALED_CHUNK_SIZE < end; i++)
		if (proofs->chunks.items[i] == PROOF_NONE)
			return false;
	return true;
}

static void refuse_forgery(const struct part *p, struct span signed_lines, struct proofs *proofs,
			   struct damage_log *log)
{
	bool is_forged = false;

	for (uint64_t n = 0; n < block_count(&p->payload) && !is_forged; n++)
		is_forged = block_is_forged(&p->payload, signed_lines, proofs, n);
	if (!is_forged)
		return;
	damage_note(log, (struct damage){ DAMAGE_FAULT, part_name(p->id),
					  .why = "someone who has its key has altered it, so only "
						 "its signed blocks are used" });
	VEC_EACH(proof, &proofs->chunks)
		*proof = *proof == PROOF_SIGNATURE ? PROOF_SIGNATURE : PROOF_NONE;
}

bool payload_prove(struct part *p, struct span signed_lines, struct proofs *out,
		   struct damage_log *log, struct err *e)
{
	SCOPED(proofs) proofs = { .has_signed_hashes = signed_lines.len > 0 };

	p->view = part_view_of(p);
	if (!payload_start(&p->payload, &p->key, &proofs.plain_size, e))
		return false;
	for (uint64_t n = 0; n * AGE_CHUNK_SIZE < proofs.plain_size; n++) {
		enum proof proof = PROOF_NONE;
		if (!prove_chunk(p, signed_lines, n, &proof, e) ||
		    !VEC_PUSH(&proofs.chunks, e, proof))
			return false;
	}
	if (proofs.has_signed_hashes && proofs.plain_size > 0)
		refuse_forgery(p, signed_lines, &proofs, log);
	*out = TAKE(proofs);
	return true;
}
