#include "bundle/hash.h"

void hasher_begin(struct hasher *h)
{
	crypto_generichash_init(&h->state, NULL, 0, HASH_HEX_LEN / 2);
}

void hasher_add(struct hasher *h, struct span bytes)
{
	if (bytes.len > 0)
		crypto_generichash_update(&h->state, bytes.data, bytes.len);
}

struct hash hasher_end(struct hasher *h)
{
	uint8_t digest[HASH_HEX_LEN / 2];
	struct hash hash;
	crypto_generichash_final(&h->state, digest, sizeof digest);
	sodium_bin2hex(hash.hex, sizeof hash.hex, digest, sizeof digest);
	return hash;
}

struct hash hash_of(struct span bytes)
{
	struct hasher h;
	hasher_begin(&h);
	hasher_add(&h, bytes);
	return hasher_end(&h);
}
