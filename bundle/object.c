#include "bundle/object.h"

#include "base/sys/io.h"
#include "base/sys/secret.h"
#include "bundle/age/chunks.h"
#include "bundle/age/stanza.h"

/* Of an age header with one X25519 stanza. */
enum { HEADER_SIZE = 168 };

void objects_release(struct objects *all)
{
	secret_free(all->items);
	*all = (struct objects){ 0 };
}

struct object *objects_add(struct objects *all)
{
	if (!all->items)
		all->items = secret_new(OBJECTS_MAX * sizeof *all->items);
	if (!all->items || all->len == OBJECTS_MAX)
		return NULL;
	all->items[all->len] = (struct object){ 0 };
	return &all->items[all->len++];
}

static bool derive_key(const struct object *o, const uint8_t nonce[AGE_NONCE_SIZE],
		       struct age_key *out, struct err *e)
{
	if (!age_key_new(out, e))
		return false;
	uint8_t *derived = out->secrets->payload_key; /* until the nonce gives the real one */
	age_derive(derived, SPAN_OF_ARRAY(o->secret), (struct span){ 0 },
		   "inquest/object/file-key");
	memcpy(out->secrets->file_key, derived, AGE_FILE_KEY_SIZE);
	age_key_set_nonce(out, nonce);
	return true;
}

/* Two versions of zstd may compress one binary differently, and must not then share a key stream.
 */
static bool derive_nonce(const struct object *o, struct reader plain, uint8_t out[AGE_NONCE_SIZE],
			 struct err *e)
{
	crypto_generichash_state state;
	uint8_t bytes[AGE_CHUNK_SIZE];

	crypto_generichash_init(&state, o->secret, sizeof o->secret, AGE_NONCE_SIZE);
	for (uint64_t at = 0; at < o->len; at += sizeof bytes) {
		const size_t len = MIN(sizeof bytes, o->len - at);
		if (!reader_read(plain, at, bytes, len, e))
			return false;
		crypto_generichash_update(&state, bytes, len);
	}
	crypto_generichash_final(&state, out, AGE_NONCE_SIZE);
	return true;
}

static bool append(struct object *o, struct hasher *hasher, int fd, struct span bytes,
		   struct err *e)
{
	hasher_add(hasher, bytes);
	o->size += bytes.len;
	return io_write_at(fd, o->size - bytes.len, bytes, e);
}

bool object_write(struct object *o, struct reader part_plaintext, int fd, struct err *e)
{
	struct window window = { part_plaintext, o->offset };
	const struct reader plain = reader_of_window(&window);
	uint8_t nonce[AGE_NONCE_SIZE], chunk[AGE_SEALED_CHUNK_SIZE];
	SCOPED(age_key) key = { 0 };
	SCOPED(buf) header = { 0 };
	struct hasher hasher;

	hasher_begin(&hasher);
	o->size = 0;
	if (!derive_nonce(o, plain, nonce, e) || !derive_key(o, nonce, &key, e) ||
	    !age_wrap_derived(&header, &key, o->secret, e) ||
	    !append(o, &hasher, fd, buf_span(&header), e) ||
	    !append(o, &hasher, fd, SPAN_OF_ARRAY(nonce), e))
		return false;
	for (uint64_t at = 0; at < o->len; at += AGE_CHUNK_SIZE) {
		const size_t len = MIN(AGE_CHUNK_SIZE, o->len - at);
		if (!reader_read(plain, at, chunk, len, e))
			return false;
		age_chunk_seal(&key, at / AGE_CHUNK_SIZE, at + len == o->len, chunk, len);
		if (!append(o, &hasher, fd, SPAN(chunk, len + AGE_TAG_SIZE), e))
			return false;
	}
	o->hash = hasher_end(&hasher);
	return true;
}

bool object_measure(struct object *o, struct err *e)
{
	return age_plain_size(subtract_capped(o->size, HEADER_SIZE), &o->len) ||
	       err_set(e, ERR_DAMAGED, "no object can have the size of %s", o->hash.hex);
}

bool object_read(const struct object *o, uint64_t offset, uint8_t *into, size_t len, struct err *e)
{
	uint8_t nonce[AGE_NONCE_SIZE];
	SCOPED(age_key) key = { 0 };
	const struct age_chunks chunks = { o->file, HEADER_SIZE, o->size - HEADER_SIZE, &key };

	return (reader_read(o->file, HEADER_SIZE, nonce, sizeof nonce, e) &&
		derive_key(o, nonce, &key, e) && age_chunks_read(&chunks, offset, into, len, e)) ||
	       err_about(e, "the object %s", o->hash.hex);
}

bool object_verify(const struct object_entry *entry, struct reader file, struct err *e)
{
	uint8_t bytes[AGE_CHUNK_SIZE];
	struct hasher hasher;

	hasher_begin(&hasher);
	if (file.prefetch)
		file.prefetch(file.context, 0, entry->size);
	for (uint64_t at = 0; at < entry->size; at += sizeof bytes) {
		const size_t len = MIN(sizeof bytes, entry->size - at);
		if (!reader_read(file, at, bytes, len, e))
			return err_about(e, "the object %s", entry->blake2b);
		hasher_add(&hasher, SPAN(bytes, len));
	}
	return text_equal(hasher_end(&hasher).hex, entry->blake2b) ||
	       err_set(e, ERR_DAMAGED, "the object %s does not match its hash", entry->blake2b);
}
