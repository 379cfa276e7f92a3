/* The text forms that keys and signatures come in. Decoders accept only the canonical form. */
#pragma once

#include "base/data/buf.h"

enum base64_form { BASE64_PADDED, BASE64_BARE };

void base64_encode(struct buf *out, struct span bytes, enum base64_form form);
/* Fails unless the text holds exactly `len` bytes. */
MUST_USE bool base64_decode_exact(struct span text, enum base64_form form, uint8_t *out,
				  size_t len);
MUST_USE bool base64_decode(struct span text, enum base64_form form, struct buf *out);

/* Adds what stands between "-----BEGIN `label`-----" and its END line. */
MUST_USE bool pem_decode(struct span text, const char *label, struct buf *out);

enum { BECH32_KEY_SIZE = 32 };

/* Bech32 (BIP 173) of a key. The output takes the letter case of `prefix`. */
void bech32_encode(struct buf *out, const char *prefix, const uint8_t key[BECH32_KEY_SIZE]);
MUST_USE bool bech32_decode(struct span text, const char *prefix, uint8_t key[BECH32_KEY_SIZE]);

#define PLUGIN_IDENTITY_PREFIX "AGE-PLUGIN-"

struct plugin_name {
	char text[64];
};

/* Of a plugin's recipient or identity. Empty if the key is neither, or is mistyped. */
struct plugin_name plugin_name_of(struct span key);

/* The next line of a key file that is neither blank nor a comment; empty at the end. */
struct span key_file_line(struct span *rest, unsigned *line_number);
