#include "bundle/part/original.h"

#include "base/data/text.h"
#include "base/sys/secret.h"
#include "bundle/keys/encoding.h"
#include "bundle/keys/identity.h"

/* The trailer is a frame that zstd skips, and its lines have fixed lengths. */
#define SKIPPABLE_MAGIC 0x184D2A50
enum { FRAME_HEADER_SIZE = 8, FIRST_LINE_SIZE = 66, OBJECT_LINE_SIZE = 96 };

static size_t text_size(size_t objects)
{
	return FIRST_LINE_SIZE + objects * OBJECT_LINE_SIZE;
}

void original_format_trailer(struct buf *out, const struct age_key *key,
			     const uint8_t nonce[AGE_NONCE_SIZE], const struct objects *objects)
{
	buf_add_le(out, SKIPPABLE_MAGIC, 4);
	buf_add_le(out, text_size(objects->len), 4);
	text_hex(out, SPAN_OF_ARRAY(key->secrets->file_key));
	buf_add_byte(out, ' ');
	text_hex(out, SPAN(nonce, AGE_NONCE_SIZE));
	buf_add_byte(out, '\n');
	VEC_EACH(object, objects) {
		buf_printf(out, "%020lu ", object->offset);
		bech32_encode(out, IDENTITY_PREFIX, object->secret);
		buf_add_byte(out, '\n');
	}
}

void original_release(struct original *o)
{
	age_key_release(&o->stored_key);
	age_key_release(&o->key);
	objects_release(&o->objects);
}

static bool decode_hex(struct span text, uint8_t *out, size_t len)
{
	return text.len == 2 * len &&
	       sodium_hex2bin(out, len, (const char *)text.data, text.len, NULL, NULL, NULL) == 0;
}

static bool malformed(struct err *e)
{
	return err_set(e, ERR_DAMAGED, "its trailer is malformed");
}

static bool parse_trailer(struct original *o, struct span text,
			  const struct object_entries *entries, struct err *e)
{
	uint64_t end = 0;

	if (!decode_hex(span_cut(&text, ' '), o->key.secrets->file_key, AGE_FILE_KEY_SIZE) ||
	    !decode_hex(span_cut(&text, '\n'), o->nonce, sizeof o->nonce))
		return malformed(e);
	age_key_set_nonce(&o->key, o->nonce);
	VEC_EACH(entry, entries) {
		struct object *object = objects_add(&o->objects);
		if (!object)
			return err_memory(e);
		object->size = entry->size;
		span_copy(span_of(entry->blake2b), object->hash.hex, sizeof object->hash.hex);
		if (!object_measure(object, e))
			return false;
		if (!span_to_u64(span_cut(&text, ' '), 10, &object->offset) ||
		    !bech32_decode(span_cut(&text, '\n'), IDENTITY_PREFIX, object->secret) ||
		    object->offset < end || add_capped(object->offset, object->len) > o->plain_size)
			return malformed(e);
		end = object->offset + object->len;
	}
	return true;
}

bool original_open(struct original *o, uint64_t size, const struct object_entries *entries,
		   struct object_source source, struct err *e)
{
	const size_t len = text_size(entries->len);
	SCOPED(secret_text) text = { 0 };
	uint8_t nonce[AGE_NONCE_SIZE];
	uint64_t stored_plain_size = 0;

	if (!age_plain_size(size, &o->plain_size) ||
	    !age_plain_size(o->stored.size, &stored_plain_size) ||
	    stored_plain_size < FRAME_HEADER_SIZE + len)
		return err_set(e, ERR_DAMAGED, "its length is not that of an age payload");
	if (!age_key_new(&o->key, e) || !secret_text_reserve(&text, len, e) ||
	    !reader_read(o->stored.file, o->stored.offset, nonce, sizeof nonce, e))
		return false;
	age_key_set_nonce(&o->stored_key, nonce);
	o->stored.key = &o->stored_key;
	if (!age_chunks_read(&o->stored, stored_plain_size - len, buf_extend(&text.buf, len), len,
			     e) ||
	    !parse_trailer(o, buf_span(&text.buf), entries, e))
		return false;
	for (size_t i = 0; i < o->objects.len; i++)
		if (!source.open(source.context, &entries->items[i], &o->objects.items[i].file, e))
			return false;
	return true;
}

/* Where a byte of the original's plaintext is kept, and how many more follow it there. */
struct place {
	const struct object *object; /* NULL for the part itself */
	uint64_t offset, len;
};

static struct place place_of(const struct original *o, uint64_t offset)
{
	uint64_t left_out = 0;

	VEC_EACH(object, &o->objects) {
		if (offset < object->offset)
			return (struct place){ NULL, offset - left_out, object->offset - offset };
		if (offset < object->offset + object->len)
			return (struct place){ object, offset - object->offset,
					       object->offset + object->len - offset };
		left_out += object->len;
	}
	return (struct place){ NULL, offset - left_out, o->plain_size - offset };
}

static bool read_plaintext(const struct original *o, uint64_t offset, uint8_t *into, size_t len,
			   struct err *e)
{
	for (size_t done = 0; done < len;) {
		const struct place at = place_of(o, offset + done);
		const size_t step = MIN(at.len, len - done);
		if (!(at.object ? object_read(at.object, at.offset, into + done, step, e)
				: age_chunks_read(&o->stored, at.offset, into + done, step, e)))
			return false;
		done += step;
	}
	return true;
}

static bool read_payload(void *context, uint64_t offset, uint8_t *into, size_t len, struct err *e)
{
	const struct original *o = context;
	SCOPED_FREE uint8_t *chunk = malloc(AGE_SEALED_CHUNK_SIZE);

	if (!chunk)
		return err_memory(e);
	for (size_t done = 0; done < len;) {
		struct span bytes = span_slice(SPAN_OF_ARRAY(o->nonce), offset + done, len - done);
		if (bytes.len == 0) {
			const uint64_t at = offset + done - AGE_NONCE_SIZE;
			const uint64_t index = at / AGE_SEALED_CHUNK_SIZE;
			const uint64_t left =
				subtract_capped(o->plain_size, index * AGE_CHUNK_SIZE);
			const size_t size = MIN(left, AGE_CHUNK_SIZE);
			if (!read_plaintext(o, index * AGE_CHUNK_SIZE, chunk, size, e))
				return false;
			age_chunk_seal(&o->key, index, size == left, chunk, size);
			bytes = span_slice(SPAN(chunk, size + AGE_TAG_SIZE),
					   at % AGE_SEALED_CHUNK_SIZE, len - done);
		}
		if (bytes.len == 0)
			return err_set(e, ENODATA, "its payload ends early");
		memcpy(into + done, bytes.data, bytes.len);
		done += bytes.len;
	}
	return true;
}

/* Objects are fetched whole, and so need no hint. */
static void prefetch_payload(void *context, uint64_t offset, uint64_t len)
{
	const struct original *o = context;
	const uint64_t start = offset / AGE_SEALED_CHUNK_SIZE * AGE_CHUNK_SIZE;

	if (o->objects.len == 0)
		age_chunks_prefetch(&o->stored, subtract_capped(start, AGE_CHUNK_SIZE),
				    MIN(add_capped(offset, len), o->plain_size));
}

struct reader original_payload(struct original *o)
{
	return (struct reader){ read_payload, o, prefetch_payload };
}
