#include "bundle/age/cipher.h"

#include <sodium.h>

#include "base/sys/secret.h"

void age_key_release(struct age_key *k)
{
	secret_free(k->secrets);
	k->secrets = NULL;
}

bool age_key_new(struct age_key *k, struct err *e)
{
	k->secrets = secret_new(sizeof *k->secrets);
	if (!k->secrets)
		return err_memory(e);
	randombytes_buf(k->secrets->file_key, AGE_FILE_KEY_SIZE);
	return true;
}

static void hmac(uint8_t out[AGE_KEY_SIZE], struct span key, struct span first, struct span second)
{
	static const uint8_t none[1];
	crypto_auth_hmacsha256_state state;
	crypto_auth_hmacsha256_init(&state, key.len ? key.data : none, key.len);
	crypto_auth_hmacsha256_update(&state, first.data, first.len);
	crypto_auth_hmacsha256_update(&state, second.data, second.len);
	crypto_auth_hmacsha256_final(&state, out);
	sodium_memzero(&state, sizeof state);
}

void age_derive(uint8_t out[AGE_KEY_SIZE], struct span secret, struct span salt, const char *info)
{
	uint8_t extracted[AGE_KEY_SIZE];
	hmac(extracted, salt, secret, (struct span){ 0 });
	hmac(out, SPAN_OF_ARRAY(extracted), span_of(info), span_of("\x01"));
	sodium_memzero(extracted, sizeof extracted);
}

void age_mac(uint8_t out[AGE_KEY_SIZE], const struct age_key *k, struct span header)
{
	uint8_t key[AGE_KEY_SIZE];
	age_derive(key, SPAN_OF_ARRAY(k->secrets->file_key), (struct span){ 0 }, "header");
	hmac(out, SPAN_OF_ARRAY(key), header, (struct span){ 0 });
	sodium_memzero(key, sizeof key);
}

void age_key_set_nonce(struct age_key *k, const uint8_t nonce[AGE_NONCE_SIZE])
{
	age_derive(k->secrets->payload_key, SPAN_OF_ARRAY(k->secrets->file_key),
		   SPAN(nonce, AGE_NONCE_SIZE), "payload");
}

struct chunk_nonce {
	uint8_t bytes[crypto_aead_chacha20poly1305_IETF_NPUBBYTES];
};

static struct chunk_nonce nonce_of(uint64_t index, bool last)
{
	struct chunk_nonce nonce = { .bytes[11] = last };
	for (size_t i = 0; i < sizeof index; i++)
		nonce.bytes[10 - i] = (uint8_t)(index >> (8 * i));
	return nonce;
}

void age_chunk_seal(const struct age_key *k, uint64_t index, bool last, uint8_t *chunk, size_t len)
{
	const struct chunk_nonce nonce = nonce_of(index, last);
	crypto_aead_chacha20poly1305_ietf_encrypt(chunk, NULL, chunk, len, NULL, 0, NULL,
						  nonce.bytes, k->secrets->payload_key);
}

bool age_chunk_open(const struct age_key *k, uint64_t index, bool last, struct span sealed,
		    uint8_t *into)
{
	const struct chunk_nonce nonce = nonce_of(index, last);
	return sealed.len >= AGE_TAG_SIZE &&
	       crypto_aead_chacha20poly1305_ietf_decrypt(into, NULL, NULL, sealed.data, sealed.len,
							 NULL, 0, nonce.bytes,
							 k->secrets->payload_key) == 0;
}

bool age_plain_size(uint64_t payload_size, uint64_t *out)
{
	if (payload_size < AGE_NONCE_SIZE + AGE_TAG_SIZE)
		return false;
	const uint64_t sealed = payload_size - AGE_NONCE_SIZE;
	const uint64_t chunks = divide_up(sealed, AGE_SEALED_CHUNK_SIZE);
	/* Only the chunk of an empty file may be empty. */
	if (chunks > 1 && sealed - (chunks - 1) * AGE_SEALED_CHUNK_SIZE <= AGE_TAG_SIZE)
		return false;
	*out = sealed - chunks * AGE_TAG_SIZE;
	return true;
}
