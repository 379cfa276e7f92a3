#include "bundle/age/file.h"

#include <sodium.h>

#include "bundle/keys/encoding.h"

#define ARMOR_LABEL "AGE ENCRYPTED FILE"

static bool is_armored(struct span file)
{
	return span_starts(span_trim(file), "-----BEGIN " ARMOR_LABEL);
}

bool age_file_is(struct span file)
{
	return span_starts(file, AGE_MAGIC) || is_armored(file);
}

static bool open_chunks(const struct age_key *key, struct span rest, struct buf *out, struct err *e)
{
	bool last = false;
	for (uint64_t index = 0; !last; index++) {
		const struct span sealed = span_slice(rest, 0, AGE_SEALED_CHUNK_SIZE);
		const size_t len = subtract_capped(sealed.len, AGE_TAG_SIZE);
		uint8_t *into = buf_extend(out, len);
		if (!into)
			return err_memory(e);
		last = len < AGE_CHUNK_SIZE || !age_chunk_open(key, index, false, sealed, into);
		if (last &&
		    ((len == 0 && index > 0) || !age_chunk_open(key, index, true, sealed, into))) {
			buf_truncate(out, out->len - len);
			return err_set(e, ERR_DAMAGED, "its payload is damaged or cut short");
		}
		rest = span_from(rest, sealed.len);
	}
	return rest.len == 0 || err_set(e, ERR_DAMAGED, "its payload goes on after its end");
}

bool age_file_open(struct span file, const struct age_opener *opener, struct buf *out,
		   struct err *e)
{
	SCOPED(buf) binary = { 0 };
	if (is_armored(file) && pem_decode(file, ARMOR_LABEL, &binary))
		file = buf_span(&binary);

	SCOPED(age_header) header = { 0 };
	SCOPED(age_key) key = { 0 };
	if (!age_header_parse(file, &header, e) || !age_unwrap(&header, opener, &key, e))
		return false;
	struct cursor c = cursor_at(file, header.text.len);
	const struct span nonce = cursor_take(&c, AGE_NONCE_SIZE);
	if (c.overrun)
		return err_set(e, ERR_DAMAGED, "its age header is not followed by a nonce");
	age_key_set_nonce(&key, nonce.data);
	return open_chunks(&key, c.rest, out, e);
}

static bool add_payload(struct buf *out, struct age_key *key, struct span plain, struct err *e)
{
	if (plain.len > AGE_CHUNK_SIZE)
		return err_set(e, EFBIG, "it is too large for one chunk");
	uint8_t *payload = buf_extend(out, AGE_NONCE_SIZE + plain.len + AGE_TAG_SIZE);
	if (!payload)
		return err_memory(e);
	randombytes_buf(payload, AGE_NONCE_SIZE);
	age_key_set_nonce(key, payload);
	memcpy(payload + AGE_NONCE_SIZE, plain.data, plain.len);
	age_chunk_seal(key, 0, true, payload + AGE_NONCE_SIZE, plain.len);
	return true;
}

bool age_file_seal(struct buf *out, struct span plain, struct span passphrase, struct err *e)
{
	SCOPED(age_key) key = { 0 };

	return age_key_new(&key, e) && age_wrap_passphrase(out, &key, passphrase, e) &&
	       add_payload(out, &key, plain, e);
}

bool age_file_seal_for(struct buf *out, struct span plain, const struct recipient *reader,
		       struct err *e)
{
	SCOPED(age_key) key = { 0 };
	struct recipient only = *reader;

	return age_key_new(&key, e) && age_wrap(out, &key, &(struct recipients){ &only, 1 }, e) &&
	       add_payload(out, &key, plain, e);
}
