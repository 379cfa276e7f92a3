#include "bundle/reencrypt.h"

#include "base/sys/io.h"
#include "base/sys/secret.h"
#include "bundle/age/stanza.h"

static bool write_payload(const struct part *p, const struct reencryption *how,
			  struct payload_writer *to, struct err *e)
{
	SCOPED(payload_view) view = { .payload = &p->payload };
	SCOPED(secret_text) trailer = { 0 };
	SCOPED(payload_batch) batch = { 0 };
	const struct reader plain = payload_plaintext(&view);
	uint8_t nonce[AGE_NONCE_SIZE];
	uint64_t at = 0;

	payload_prefetch(&p->payload, 0, UINT64_MAX);
	if (!payload_read_sealed(&view, 0, nonce, sizeof nonce, e) ||
	    !secret_text_reserve(&trailer, TRAILER_MAX, e))
		return false;
	VEC_EACH(object, how->objects) {
		if (!payload_copy(to, plain, at, object->offset, e) ||
		    !how->sink.put(how->sink.context, object, plain, e))
			return false;
		at = object->offset + object->len;
	}
	original_format_trailer(&trailer.buf, &p->key, nonce, how->objects);
	return payload_copy(to, plain, at, p->plain_size, e) &&
	       payload_append(to, buf_span(&trailer.buf), true, &batch, e) &&
	       payload_write(to, &batch, e);
}

bool reencrypt_part(const struct part *p, struct reencryption how, struct container_writer *w,
		    struct document *record, struct err *e)
{
	SCOPED(payload_writer) payload = { 0 };
	SCOPED(buf) header = { 0 };
	struct arena *arena = &record->arena;

	if (!payload_writer_begin(&payload, w->sink, e) ||
	    !age_wrap(&header, &payload.key, how.readers, e))
		return false;
	payload.offset = container_next(w) + header.len;
	if (!write_payload(p, &how, &payload, e) ||
	    !container_commit_part(w, p->id, buf_span(&header), payload.size,
				   buf_span(&payload.hash_lines), e) ||
	    !container_add(w, path_format("%s" ORIGINAL_BLOCKS_SUFFIX, part_name(p->id)).text,
			   buf_span(&p->hash_lines), e))
		return false;
	struct signed_part *entry = &record->says.parts.of[p->id];
	*entry = label_part_for(buf_span(&header), how.readers, arena);
	entry->size = number_of(payload.size);
	entry->blake2b = arena_string(arena, span_of(hash_of(buf_span(&payload.hash_lines)).hex));
	VEC_EACH(object, how.objects)
		LIST_PUSH(arena, &entry->objects,
			  (struct object_entry){ arena_string(arena, span_of(object->hash.hex)),
						 object->size });
	return arena_check(arena, e);
}
