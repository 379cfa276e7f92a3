/* The keys of one age v1 file, and the chunks of its payload. */
#pragma once

#include "base/data/span.h"
#include "base/err.h"

enum {
	AGE_FILE_KEY_SIZE = 16,
	AGE_KEY_SIZE = 32,
	AGE_NONCE_SIZE = 16,
	AGE_TAG_SIZE = 16,
	AGE_CHUNK_SIZE = 64 * 1024,
	AGE_SEALED_CHUNK_SIZE = AGE_CHUNK_SIZE + AGE_TAG_SIZE,
};

struct age_secrets {
	uint8_t file_key[AGE_FILE_KEY_SIZE];
	uint8_t payload_key[AGE_KEY_SIZE];
};

struct age_key {
	struct age_secrets *secrets; /* in guarded memory */
};

void age_key_release(struct age_key *k);
/* A fresh, random file key. */
MUST_USE bool age_key_new(struct age_key *k, struct err *e);
/* Derives the payload key from the file key and the payload's first bytes. */
void age_key_set_nonce(struct age_key *k, const uint8_t nonce[AGE_NONCE_SIZE]);

/* HKDF-SHA-256 (RFC 5869) with one block of output, over libsodium's HMAC. */
void age_derive(uint8_t out[AGE_KEY_SIZE], struct span secret, struct span salt, const char *info);
void age_mac(uint8_t out[AGE_KEY_SIZE], const struct age_key *k, struct span header);

/* Encrypts `len` bytes in place, and writes the tag after them. */
void age_chunk_seal(const struct age_key *k, uint64_t index, bool last, uint8_t *chunk, size_t len);
/* `into` receives sealed.len - AGE_TAG_SIZE bytes, and may be where `sealed` is. */
MUST_USE bool age_chunk_open(const struct age_key *k, uint64_t index, bool last, struct span sealed,
			     uint8_t *into);

/* The size of the plaintext of a payload. False if no payload can be that long. */
MUST_USE bool age_plain_size(uint64_t payload_size, uint64_t *out);
