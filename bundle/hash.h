/* BLAKE2b-256 in hex: every hash that the format defines. */
#pragma once

#include <sodium.h>

#include "base/data/span.h"

enum { HASH_HEX_LEN = 64 };

struct hash {
	char hex[HASH_HEX_LEN + 1];
};

struct hasher {
	crypto_generichash_state state;
};

void hasher_begin(struct hasher *h);
void hasher_add(struct hasher *h, struct span bytes);
struct hash hasher_end(struct hasher *h);

struct hash hash_of(struct span bytes);
